repo:
  namespace: cfioshim
