/*
 * The MPI calls that the backend defines or makes. The prototypes, the table of the host's
 * functions and the MPI_ names are all generated from these lists. So one binary has every call of
 * its ABI, whatever version of mpi.h it is built with.
 */
#ifndef FS_MPI_CALLS_H
#define FS_MPI_CALLS_H

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */

/* The parameters that the operations share, and their names as arguments. */
#define FS_MPI_ORIGIN(count_t) void *origin, count_t origin_count, MPI_Datatype origin_type
#define FS_MPI_RESULT(count_t) void *result, count_t result_count, MPI_Datatype result_type
#define FS_MPI_TARGET(count_t) int rank, MPI_Aint disp, count_t target_count, MPI_Datatype target_type
#define FS_MPI_ORIGIN_ARGS origin, origin_count, origin_type
#define FS_MPI_RESULT_ARGS result, result_count, result_type
#define FS_MPI_TARGET_ARGS rank, disp, target_count, target_type

/* Each entry is X(name, parameters, arguments). These exist with and without the suffix _c. */
#define FS_MPI_COUNTED_CALLS(X, suffix, count_t, unit_t)                                           \
    X(Put##suffix, (const FS_MPI_ORIGIN(count_t), FS_MPI_TARGET(count_t), MPI_Win win),            \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, win))                                               \
    X(Get##suffix, (FS_MPI_ORIGIN(count_t), FS_MPI_TARGET(count_t), MPI_Win win),                  \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, win))                                               \
    X(Accumulate##suffix,                                                                          \
      (const FS_MPI_ORIGIN(count_t), FS_MPI_TARGET(count_t), MPI_Op op, MPI_Win win),              \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, op, win))                                           \
    X(Get_accumulate##suffix,                                                                      \
      (const FS_MPI_ORIGIN(count_t), FS_MPI_RESULT(count_t), FS_MPI_TARGET(count_t), MPI_Op op,    \
       MPI_Win win),                                                                               \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_RESULT_ARGS, FS_MPI_TARGET_ARGS, op, win))                       \
    X(Rput##suffix,                                                                                \
      (const FS_MPI_ORIGIN(count_t), FS_MPI_TARGET(count_t), MPI_Win win, MPI_Request *request),   \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, win, request))                                      \
    X(Rget##suffix,                                                                                \
      (FS_MPI_ORIGIN(count_t), FS_MPI_TARGET(count_t), MPI_Win win, MPI_Request *request),         \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, win, request))                                      \
    X(Raccumulate##suffix,                                                                         \
      (const FS_MPI_ORIGIN(count_t), FS_MPI_TARGET(count_t), MPI_Op op, MPI_Win win,               \
       MPI_Request *request),                                                                      \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_TARGET_ARGS, op, win, request))                                  \
    X(Rget_accumulate##suffix,                                                                     \
      (const FS_MPI_ORIGIN(count_t), FS_MPI_RESULT(count_t), FS_MPI_TARGET(count_t), MPI_Op op,    \
       MPI_Win win, MPI_Request *request),                                                         \
      (FS_MPI_ORIGIN_ARGS, FS_MPI_RESULT_ARGS, FS_MPI_TARGET_ARGS, op, win, request))              \
    X(Win_create##suffix,                                                                          \
      (void *base, MPI_Aint size, unit_t unit, MPI_Info info, MPI_Comm comm, MPI_Win *win),        \
      (base, size, unit, info, comm, win))                                                         \
    X(Win_allocate##suffix,                                                                        \
      (MPI_Aint size, unit_t unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win),        \
      (size, unit, info, comm, base, win))                                                         \
    X(Win_allocate_shared##suffix,                                                                 \
      (MPI_Aint size, unit_t unit, MPI_Info info, MPI_Comm comm, void *base, MPI_Win *win),        \
      (size, unit, info, comm, base, win))                                                         \
    X(Win_shared_query##suffix, (MPI_Win win, int rank, MPI_Aint *size, unit_t *unit, void *base), \
      (win, rank, size, unit, base))

/* The calls that can be a program's first. */
#define FS_MPI_FIRST_CALLS(X)                                                                      \
    X(Init, (int *argc, char ***argv), (argc, argv))                                               \
    X(Init_thread, (int *argc, char ***argv, int required, int *provided),                         \
      (argc, argv, required, provided))

/* The other calls that the backend defines, and that every host has. */
#define FS_MPI_OLD_CALLS(X)                                                                        \
    FS_MPI_COUNTED_CALLS(X, , int, int)                                                            \
    FS_MPI_PROXY_CALLS(X)                                                                          \
    X(Finalize, (void), ())                                                                        \
    X(Alloc_mem, (MPI_Aint size, MPI_Info info, void *base), (size, info, base))                   \
    X(Free_mem, (void *base), (base))                                                              \
    X(Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win), (info, comm, win))         \
    X(Win_attach, (MPI_Win win, void *base, MPI_Aint size), (win, base, size))                     \
    X(Win_detach, (MPI_Win win, const void *base), (win, base))                                    \
    X(Win_free, (MPI_Win *win), (win))                                                             \
    X(Win_get_attr, (MPI_Win win, int keyval, void *value, int *flag), (win, keyval, value, flag)) \
    X(Win_get_group, (MPI_Win win, MPI_Group *group), (win, group))                                \
    X(Win_get_info, (MPI_Win win, MPI_Info *info), (win, info))                                    \
    X(Win_set_info, (MPI_Win win, MPI_Info info), (win, info))                                     \
    X(Win_set_name, (MPI_Win win, const char *name), (win, name))                                  \
    X(Win_fence, (int assertions, MPI_Win win), (assertions, win))                                 \
    X(Win_post, (MPI_Group group, int assertions, MPI_Win win), (group, assertions, win))          \
    X(Win_start, (MPI_Group group, int assertions, MPI_Win win), (group, assertions, win))         \
    X(Win_complete, (MPI_Win win), (win))                                                          \
    X(Win_wait, (MPI_Win win), (win))                                                              \
    X(Win_test, (MPI_Win win, int *flag), (win, flag))                                             \
    X(Win_lock, (int lock_type, int rank, int assertions, MPI_Win win),                            \
      (lock_type, rank, assertions, win))                                                          \
    X(Win_unlock, (int rank, MPI_Win win), (rank, win))                                            \
    X(Win_lock_all, (int assertions, MPI_Win win), (assertions, win))                              \
    X(Win_unlock_all, (MPI_Win win), (win))                                                        \
    X(Win_flush, (int rank, MPI_Win win), (rank, win))                                             \
    X(Win_flush_all, (MPI_Win win), (win))                                                         \
    X(Win_flush_local, (int rank, MPI_Win win), (rank, win))                                       \
    X(Win_flush_local_all, (MPI_Win win), (win))                                                   \
    X(Win_sync, (MPI_Win win), (win))                                                              \
    X(Fetch_and_op,                                                                                \
      (const void *origin, void *result, MPI_Datatype type, int rank, MPI_Aint disp, MPI_Op op,    \
       MPI_Win win),                                                                               \
      (origin, result, type, rank, disp, op, win))                                                 \
    X(Compare_and_swap,                                                                            \
      (const void *origin, const void *expected, void *result, MPI_Datatype type, int rank,        \
       MPI_Aint disp, MPI_Win win),                                                                \
      (origin, expected, result, type, rank, disp, win))                                           \
    X(Wait, (MPI_Request *request, MPI_Status *status), (request, status))                         \
    X(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses),                          \
      (count, requests, statuses))                                                                 \
    X(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),                \
      (count, requests, index, status))                                                            \
    X(Waitsome, (int count, MPI_Request requests[], int *done, int indices[],                      \
                 MPI_Status *statuses),                                                            \
      (count, requests, done, indices, statuses))                                                  \
    X(Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status))        \
    X(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses),               \
      (count, requests, flag, statuses))                                                           \
    X(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),     \
      (count, requests, index, flag, status))                                                      \
    X(Testsome, (int count, MPI_Request requests[], int *done, int indices[],                      \
                 MPI_Status *statuses),                                                            \
      (count, requests, done, indices, statuses))                                                  \
    X(Request_free, (MPI_Request *request), (request))                                             \
    X(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status),                    \
      (request, flag, status))

#define FS_MPI_SESSION_INIT(X)                                                                     \
    X(Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session),                 \
      (info, handler, session))

/* The calls that the backend defines, and that came with MPI 4.0 or 4.1. */
#define FS_MPI_NEW_CALLS(X)                                                                        \
    FS_MPI_COUNTED_CALLS(X, _c, MPI_Count, MPI_Aint)                                               \
    X(Session_finalize, (MPI_Session *session), (session))                                         \
    X(Comm_create_from_group,                                                                      \
      (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *comm),   \
      (group, tag, info, handler, comm))                                                           \
    X(Request_get_status_all,                                                                      \
      (int count, FS_MPI_INSPECTED requests[], int *flag, MPI_Status *statuses),                   \
      (count, requests, flag, statuses))                                                           \
    X(Request_get_status_any,                                                                      \
      (int count, FS_MPI_INSPECTED requests[], int *index, int *flag, MPI_Status *status),         \
      (count, requests, index, flag, status))                                                      \
    X(Request_get_status_some,                                                                     \
      (int count, FS_MPI_INSPECTED requests[], int *done, int indices[], MPI_Status *statuses),    \
      (count, requests, done, indices, statuses))

#define FS_MPI_DEFINED_CALLS(X)                                                                    \
    FS_MPI_FIRST_CALLS(X) FS_MPI_OLD_CALLS(X) FS_MPI_SESSION_INIT(X) FS_MPI_NEW_CALLS(X)

/* The calls that the backend only makes, and that every host has. They list no arguments. */
#define FS_MPI_OLD_HOST_CALLS(X)                                                                   \
    X(Query_thread, (int *), )                                                                     \
    X(Get_library_version, (char *, int *), )                                                      \
    X(Comm_rank, (MPI_Comm, int *), )                                                              \
    X(Comm_size, (MPI_Comm, int *), )                                                              \
    X(Comm_dup, (MPI_Comm, MPI_Comm *), )                                                          \
    X(Comm_create_group, (MPI_Comm, MPI_Group, int, MPI_Comm *), )                                 \
    X(Comm_split_type, (MPI_Comm, int, int, MPI_Info, MPI_Comm *), )                               \
    X(Comm_free, (MPI_Comm *), )                                                                   \
    X(Comm_group, (MPI_Comm, MPI_Group *), )                                                       \
    X(Comm_remote_group, (MPI_Comm, MPI_Group *), )                                                \
    X(Comm_test_inter, (MPI_Comm, int *), )                                                        \
    X(Comm_create_keyval,                                                                          \
      (MPI_Comm_copy_attr_function *, MPI_Comm_delete_attr_function *, int *, void *), )           \
    X(Comm_free_keyval, (int *), )                                                                 \
    X(Comm_get_attr, (MPI_Comm, int, void *, int *), )                                             \
    X(Comm_set_attr, (MPI_Comm, int, void *), )                                                    \
    X(Comm_call_errhandler, (MPI_Comm, int), )                                                     \
    X(Comm_get_errhandler, (MPI_Comm, MPI_Errhandler *), )                                         \
    X(Comm_set_errhandler, (MPI_Comm, MPI_Errhandler), )                                           \
    X(Errhandler_free, (MPI_Errhandler *), )                                                       \
    X(Allgather, (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm), )         \
    X(Allreduce, (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm), )                    \
    X(Abort, (MPI_Comm, int), )                                                                    \
    X(Barrier, (MPI_Comm), )                                                                       \
    X(Irecv, (void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *), )                     \
    X(Send, (const void *, int, MPI_Datatype, int, int, MPI_Comm), )                               \
    X(Sendrecv, (const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int,   \
                 MPI_Comm, MPI_Status *), )                                                        \
    X(Group_size, (MPI_Group, int *), )                                                            \
    X(Group_free, (MPI_Group *), )                                                                 \
    X(Group_range_incl, (MPI_Group, int, int[][3], MPI_Group *), )                                 \
    X(Group_translate_ranks, (MPI_Group, int, const int[], MPI_Group, int[]), )                    \
    X(Info_create, (MPI_Info *), )                                                                 \
    X(Info_free, (MPI_Info *), )                                                                   \
    X(Info_get, (MPI_Info, const char *, int, char *, int *), )                                    \
    X(Info_set, (MPI_Info, const char *, const char *), )                                          \
    X(Type_size_x, (MPI_Datatype, MPI_Count *), )                                                  \
    X(Type_get_extent_x, (MPI_Datatype, MPI_Count *, MPI_Count *), )                               \
    X(Type_get_name, (MPI_Datatype, char *, int *), )                                              \
    X(Type_get_envelope, (MPI_Datatype, int *, int *, int *, int *), )                             \
    X(Type_get_contents, (MPI_Datatype, int, int, int, int[], MPI_Aint[], MPI_Datatype[]), )       \
    X(Type_free, (MPI_Datatype *), )                                                               \
    X(Type_create_keyval,                                                                          \
      (MPI_Type_copy_attr_function *, MPI_Type_delete_attr_function *, int *, void *), )           \
    X(Type_free_keyval, (int *), )                                                                 \
    X(Type_set_attr, (MPI_Datatype, int, void *), )                                                \
    X(Grequest_start, (MPI_Grequest_query_function *, MPI_Grequest_free_function *,                \
                       MPI_Grequest_cancel_function *, void *, MPI_Request *), )                   \
    X(Grequest_complete, (MPI_Request), )                                                          \
    X(Status_set_elements, (MPI_Status *, MPI_Datatype, int), )                                    \
    X(Status_set_cancelled, (MPI_Status *, int), )                                                 \
    X(Win_call_errhandler, (MPI_Win, int), )

/* The same, of MPI 4.0. */
#define FS_MPI_NEW_HOST_CALLS(X)                                                                   \
    X(Group_from_session_pset, (MPI_Session, const char *, MPI_Group *), )                         \
    X(Type_get_envelope_c,                                                                         \
      (MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *, int *), )                 \
    X(Type_get_contents_c, (MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int[],       \
                            MPI_Aint[], MPI_Count[], MPI_Datatype[]), )

#define FS_MPI_REQUIRED_CALLS(X) FS_MPI_FIRST_CALLS(X) FS_MPI_OLD_CALLS(X) FS_MPI_OLD_HOST_CALLS(X)
#define FS_MPI_OPTIONAL_CALLS(X) FS_MPI_SESSION_INIT(X) FS_MPI_NEW_CALLS(X) FS_MPI_NEW_HOST_CALLS(X)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
