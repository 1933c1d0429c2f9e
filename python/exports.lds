{
  global: PyInit__tenon;
  local: *;
};
