{
  global: CreateEpFactories; ReleaseEpFactory; TenonOnnxRuntimeUse;
  local: *;
};
