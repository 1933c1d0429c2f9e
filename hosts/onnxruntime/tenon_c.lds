{
  global: TenonGetApi;
  local: *;
};
