/*
 * Assertions catch Farside's own bugs. Bad input gets an error instead, in every build. They are on
 * in debug builds and in the library that the tests link, and otherwise cost nothing.
 */
#ifndef FS_BASE_ASSERT_H
#define FS_BASE_ASSERT_H

#ifdef FS_CHECKED
#include <assert.h>
#define FS_ASSERT(condition) assert(condition)
#define FS_ASSERTIONS true
#else
#define FS_ASSERT(condition) ((void)sizeof(condition))
#define FS_ASSERTIONS false
#endif

#endif
