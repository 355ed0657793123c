/* This compiles only if the declarations of CUDA that Farside and its tests use fit <cuda.h>. */
#include <cuda.h>

#include <type_traits>

#define _Atomic
#include "stand_in.h"

#define SAME_VALUE(name, value) static_assert(name == (value), #name);
FS_CUDA_CONSTANTS(SAME_VALUE)
static_assert(CU_MEM_ATTACH_GLOBAL == TEST_CU_MEM_ATTACH_GLOBAL, "CU_MEM_ATTACH_GLOBAL");

/* Two types are passed alike if they are as long, and are pointers to such types or both are not.
 */
template <typename Ours, typename Theirs> constexpr bool are_alike()
{
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
        using Target = std::remove_cv_t<std::remove_pointer_t<Ours>>;
        if constexpr (std::is_void_v<Target>)
            return true;
        else
            return are_alike<Target, std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
    } else {
        return sizeof(Ours) == sizeof(Theirs) && std::is_class_v<Ours> == std::is_class_v<Theirs>;
    }
}

template <typename... Ours, typename... Theirs>
constexpr bool match(int (*)(Ours...), CUresult (*)(Theirs...))
{
    return (are_alike<Ours, Theirs>() && ...);
}

/* A name that the header turns into another would be an older version of its call. */
#define QUOTE(name) #name
#define SAME_CALL(name, parameters)                                                                \
    static_assert(match((int(*) parameters) nullptr, &name), #name);                               \
    static_assert(sizeof #name == sizeof QUOTE(name), #name " has a newer version");
FS_CUDA_CALLS(SAME_CALL)
TEST_CUDA_CALLS(SAME_CALL)
