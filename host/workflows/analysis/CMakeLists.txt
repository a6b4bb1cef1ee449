rocelab_library(analysis FILES *.?pp alignment/*.?pp PUBLIC rocelab::capture rocelab::traits)
