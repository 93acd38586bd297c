// The two n-body problems, vectorised and threaded. The other problems are plain.cpp's own.
#define prepare_echo plain_echo
#define prepare_backproject plain_backproject
#include "plain.cpp"
#undef prepare_echo
#undef prepare_backproject

#include "tuned/backproject.hpp"
#include "tuned/echo.hpp"
