{
  global: TenonGetPlugin;
  local: *;
};
