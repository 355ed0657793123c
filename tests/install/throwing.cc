// Throws from a handler, a condition and a service's function, and checks that Farside goes on.
#include <farside.h>

#include <cassert>
#include <stdexcept>

static int ran;

static void throw_at_first(void *, const farside_message_t *)
{
    if (ran++ == 0)
        throw std::runtime_error("from a handler");
}

static void throw_if_asked(void *, const farside_call_t *call)
{
    if (call->argument_bytes > 0)
        throw std::runtime_error("from a function");
    *static_cast<int *>(call->result) = 42;
}

static void check_messages(int next)
{
    assert(farside_am_register(
               0, [](void *, const farside_message_t *) {}, nullptr, 0) == FARSIDE_OK);
    assert(farside_am_register(0, throw_at_first, nullptr, 0) == FARSIDE_OK);
    for (int i = 0; i < 3; i++)
        assert(farside_am_send(nullptr, next, 0, nullptr, 0, nullptr, 0) == FARSIDE_OK);
    assert(farside_am_quiesce() == FARSIDE_ERR_STATE && ran == 3);
    assert(farside_am_wait([](void *) -> bool { throw 1; }, nullptr, FARSIDE_FOREVER) ==
           FARSIDE_ERR_STATE);
    assert(farside_am_quiesce() == FARSIDE_OK);
}

static void check_calls(int next)
{
    farside_function_t *const functions[] = {throw_if_asked};
    farside_service_t *service;
    farside_request_t *request;
    int result = 0;
    assert(farside_service_open(farside_team_world(), "throwing", 1, functions, nullptr, 0,
                                &service) == FARSIDE_OK);
    assert(farside_service_call(service, next, 0, "!", 1, &result, sizeof result, &request) ==
           FARSIDE_OK);
    assert(farside_request_wait(&request) == FARSIDE_ERR_STATE && result == 0);
    assert(farside_service_call(service, next, 0, nullptr, 0, &result, sizeof result, &request) ==
           FARSIDE_OK);
    assert(farside_request_wait(&request) == FARSIDE_OK && result == 42);
    assert(farside_service_close(service) == FARSIDE_OK && farside_am_quiesce() == FARSIDE_OK);
}

int main()
{
    try {
        assert(farside_init(nullptr) == FARSIDE_OK);
        check_messages((farside_rank() + 1) % farside_ranks());
        check_calls((farside_rank() + 1) % farside_ranks());
        return farside_finalize() != FARSIDE_OK;
    } catch (...) {
        return 1;
    }
}
