<abi-corpus version='2.1' soname='libfarside.so.0'>
  <elf-function-symbols>
    <elf-symbol name='farside_abort' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_accumulate' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_accumulate_scaled' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_accumulate_typed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_flush' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_flush_all' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_hold' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_put' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_quiesce' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_register' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_release' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_reply' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_send' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_send_typed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_try_send' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_am_wait' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_call_defer' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_check_acquire' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_check_release' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_checking' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_compare_and_swap' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ctx_create' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ctx_free' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ctx_order' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_driver_count' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_driver_info' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_fetch_and_op' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_finalize' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_finalize_at_exit' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_finalize_begin' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_get' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_get_accumulate' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_get_accumulate_typed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_get_typed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_accumulate' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_alloc' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_alloc_symmetric' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_compare_and_swap' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_fetch_and_op' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_flush' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_free' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_free_symmetric' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_get' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_put' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_put_signal' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_signal_wait' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_start' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_global_window' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_init' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_last_error' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_mem_alloc' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_mem_commit' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_mem_free' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_memory_kind_count' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_memory_kind_info' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_memory_kind_start' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_progress' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ptr_chunk' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ptr_disp' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ptr_local' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_put' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_put_signal' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_put_signal_typed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_put_typed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_rank' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_ranks' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_request_free' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_request_test' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_request_wait' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_request_wait_all' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_request_wait_any' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_route_name' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_running' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_service_answer' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_service_call' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_service_close' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_service_flush' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_service_open' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_service_quiesce' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_setting_count' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_setting_info' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_signal_test' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_signal_wait' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_status_name' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_allgather' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_allgatherv' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_allreduce' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_alltoall' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_alltoallv' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_barrier' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_barrier_start' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_broadcast' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_create' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_exscan' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_free' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_rank' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_ranks' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_reduce' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_scan' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_split' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_split_shared' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_world' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_team_world_rank' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_topology_info' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_blocks' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_commit' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_contiguous' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_darray' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_dup' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_free' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_hindexed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_hindexed_block' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_hvector' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_indexed' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_indexed_block' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_info' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_named' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_pack' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_resized' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_restore' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_serialize' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_struct' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_subarray' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_unpack' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_type_vector' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_version' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_wants_calls' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_allocate' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_allocate_shared' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_attach' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_complete' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_create' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_create_dynamic' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_detach' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_fence' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_flush' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_flush_all' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_flush_local' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_flush_local_all' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_free' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_info' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_lock' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_lock_all' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_notify' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_order' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_post' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_query' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_set_name' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_settle' version='FARSIDE_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_start' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_stats' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_sync' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_test' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_unlock' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_unlock_all' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_view' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='farside_win_wait' version='FARSIDE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='call.c' language='LANG_C11'>
    <class-decl name='farside_call' size-in-bits='448' is-struct='yes' visibility='default' id='a91b5f32'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='service' type-id='319c4874' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arguments' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='argument_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='result' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='result_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_ticket' size-in-bits='128' is-struct='yes' visibility='default' id='6da07b2a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='result_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='id' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='farside_call_t' type-id='a91b5f32' id='75c81248'/>
    <typedef-decl name='farside_service_t' type-id='45925e25' id='52e59d35'/>
    <typedef-decl name='farside_ticket_t' type-id='6da07b2a' id='6e457940'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <qualified-type-def type-id='75c81248' const='yes' id='97d274f8'/>
    <pointer-type-def type-id='97d274f8' size-in-bits='64' id='d24de696'/>
    <pointer-type-def type-id='52e59d35' size-in-bits='64' id='319c4874'/>
    <pointer-type-def type-id='6e457940' size-in-bits='64' id='42327e19'/>
    <function-decl name='farside_service_flush' mangled-name='farside_service_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_service_flush@@FARSIDE_0.2'>
      <parameter type-id='319c4874' name='service'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_service_call' mangled-name='farside_service_call' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_service_call@@FARSIDE_0.2'>
      <parameter type-id='319c4874' name='service'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='f0981eeb' name='function'/>
      <parameter type-id='eaa32e2f' name='arguments'/>
      <parameter type-id='b59d7dce' name='argument_bytes'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='b59d7dce' name='result_bytes'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_call_defer' mangled-name='farside_call_defer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_call_defer@@FARSIDE_0.2'>
      <parameter type-id='d24de696' name='call'/>
      <parameter type-id='42327e19' name='ticket'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_service_answer' mangled-name='farside_service_answer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_service_answer@@FARSIDE_0.2'>
      <parameter type-id='319c4874' name='service'/>
      <parameter type-id='6e457940' name='ticket'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <class-decl name='farside_service' is-struct='yes' visibility='default' is-declaration-only='yes' id='45925e25'/>
  </abi-instr>
  <abi-instr address-size='64' path='dispatch.c' language='LANG_C11'>
    <class-decl name='farside_message' size-in-bits='448' is-struct='yes' visibility='default' id='93102eed'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='source' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='handler' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='header' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='header_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='payload' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='payload_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='win' type-id='10ac4433' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_handler_t' type-id='636ca724' id='7803c796'/>
    <typedef-decl name='farside_message_t' type-id='93102eed' id='fb0ab859'/>
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760'/>
    <qualified-type-def type-id='fb0ab859' const='yes' id='97039869'/>
    <pointer-type-def type-id='97039869' size-in-bits='64' id='fda8b179'/>
    <pointer-type-def type-id='7803c796' size-in-bits='64' id='756c9685'/>
    <class-decl name='farside_win' is-struct='yes' visibility='default' is-declaration-only='yes' id='3eaf09e8'/>
    <function-decl name='farside_am_wait' mangled-name='farside_am_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_wait@@FARSIDE_0.1'>
      <parameter type-id='0bec2760' name='done'/>
      <parameter type-id='eaa32e2f' name='arg'/>
      <parameter type-id='9c313c2d' name='timeout_ns'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_register' mangled-name='farside_am_register' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_register@@FARSIDE_0.1'>
      <parameter type-id='f0981eeb' name='handler'/>
      <parameter type-id='756c9685' name='function'/>
      <parameter type-id='eaa32e2f' name='arg'/>
      <parameter type-id='f0981eeb' name='flags'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='636ca724'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='fda8b179'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='hold.c' language='LANG_C11'>
    <function-decl name='farside_am_hold' mangled-name='farside_am_hold' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_hold@@FARSIDE_0.2'>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_release' mangled-name='farside_am_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_release@@FARSIDE_0.2'>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='put.c' language='LANG_C11'>
    <function-decl name='farside_am_put' mangled-name='farside_am_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_put@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='0bf7ea0a' name='source_layout'/>
      <parameter type-id='f0981eeb' name='handler'/>
      <parameter type-id='eaa32e2f' name='header'/>
      <parameter type-id='b59d7dce' name='header_bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='quiesce.c' language='LANG_C11'>
    <typedef-decl name='farside_ctx_t' type-id='0f249cb3' id='92bdbd3f'/>
    <pointer-type-def type-id='92bdbd3f' size-in-bits='64' id='d6bf3716'/>
    <class-decl name='farside_ctx' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f249cb3'/>
    <function-decl name='farside_am_flush' mangled-name='farside_am_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_flush@@FARSIDE_0.1'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_flush_all' mangled-name='farside_am_flush_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_flush_all@@FARSIDE_0.1'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_quiesce' mangled-name='farside_am_quiesce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_quiesce@@FARSIDE_0.1'>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='send.c' language='LANG_C11'>
    <class-decl name='farside_ctx' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f249cb4'/>
    <function-decl name='farside_am_send' mangled-name='farside_am_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_send@@FARSIDE_0.1'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='f0981eeb' name='handler'/>
      <parameter type-id='eaa32e2f' name='header'/>
      <parameter type-id='b59d7dce' name='header_bytes'/>
      <parameter type-id='eaa32e2f' name='payload'/>
      <parameter type-id='b59d7dce' name='payload_bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_try_send' mangled-name='farside_am_try_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_try_send@@FARSIDE_0.1'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='f0981eeb' name='handler'/>
      <parameter type-id='eaa32e2f' name='header'/>
      <parameter type-id='b59d7dce' name='header_bytes'/>
      <parameter type-id='eaa32e2f' name='payload'/>
      <parameter type-id='b59d7dce' name='payload_bytes'/>
      <parameter type-id='d8e6b335' name='sent'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_send_typed' mangled-name='farside_am_send_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_send_typed@@FARSIDE_0.1'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='f0981eeb' name='handler'/>
      <parameter type-id='eaa32e2f' name='header'/>
      <parameter type-id='b59d7dce' name='header_bytes'/>
      <parameter type-id='eaa32e2f' name='payload'/>
      <parameter type-id='0bf7ea0a' name='layout'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_am_reply' mangled-name='farside_am_reply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_am_reply@@FARSIDE_0.1'>
      <parameter type-id='fda8b179' name='message'/>
      <parameter type-id='f0981eeb' name='handler'/>
      <parameter type-id='eaa32e2f' name='header'/>
      <parameter type-id='b59d7dce' name='header_bytes'/>
      <parameter type-id='eaa32e2f' name='payload'/>
      <parameter type-id='b59d7dce' name='payload_bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='service.c' language='LANG_C11'>
    <typedef-decl name='farside_function_t' type-id='c0cc0889' id='10342438'/>
    <pointer-type-def type-id='10342438' size-in-bits='64' id='880edc81'/>
    <qualified-type-def type-id='880edc81' const='yes' id='4343fcde'/>
    <pointer-type-def type-id='4343fcde' size-in-bits='64' id='d807341c'/>
    <pointer-type-def type-id='319c4874' size-in-bits='64' id='7705ebfa'/>
    <function-decl name='farside_service_open' mangled-name='farside_service_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_service_open@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='d807341c' name='functions'/>
      <parameter type-id='eaa32e2f' name='arg'/>
      <parameter type-id='f0981eeb' name='flags'/>
      <parameter type-id='7705ebfa' name='service'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_service_quiesce' mangled-name='farside_service_quiesce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_service_quiesce@@FARSIDE_0.2'>
      <parameter type-id='319c4874' name='service'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_service_close' mangled-name='farside_service_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_service_close@@FARSIDE_0.2'>
      <parameter type-id='319c4874' name='service'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-type size-in-bits='64' id='c0cc0889'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='d24de696'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='farside_status' id='25324d39'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_OK' value='0'/>
      <enumerator name='FARSIDE_ERR_ARG' value='1'/>
      <enumerator name='FARSIDE_ERR_STATE' value='2'/>
      <enumerator name='FARSIDE_ERR_SETTING' value='3'/>
      <enumerator name='FARSIDE_ERR_LAUNCH' value='4'/>
      <enumerator name='FARSIDE_ERR_RANK' value='5'/>
      <enumerator name='FARSIDE_ERR_RANGE' value='6'/>
      <enumerator name='FARSIDE_ERR_EPOCH' value='7'/>
      <enumerator name='FARSIDE_ERR_TYPE' value='8'/>
      <enumerator name='FARSIDE_ERR_OP' value='9'/>
      <enumerator name='FARSIDE_ERR_FLAVOR' value='10'/>
      <enumerator name='FARSIDE_ERR_REGION' value='11'/>
      <enumerator name='FARSIDE_ERR_MISMATCH' value='12'/>
      <enumerator name='FARSIDE_ERR_FORMAT' value='13'/>
      <enumerator name='FARSIDE_ERR_LIMIT' value='14'/>
      <enumerator name='FARSIDE_ERR_NO_MEMORY' value='15'/>
      <enumerator name='FARSIDE_ERR_SYSTEM' value='16'/>
      <enumerator name='FARSIDE_ERR_UNREACHABLE' value='17'/>
      <enumerator name='FARSIDE_ERR_TRANSPORT' value='18'/>
      <enumerator name='FARSIDE_ERR_PEER_FAILED' value='19'/>
      <enumerator name='FARSIDE_ERR_TIMEOUT' value='20'/>
    </enum-decl>
    <typedef-decl name='farside_status_t' type-id='25324d39' id='6bbc5af6'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='farside_last_error' mangled-name='farside_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_last_error@@FARSIDE_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='farside_status_name' mangled-name='farside_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_status_name@@FARSIDE_0.1'>
      <parameter type-id='6bbc5af6' name='status'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='array.c' language='LANG_C11'>
    <enum-decl name='farside_distribution' id='61d03bd9'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_DISTRIBUTE_NONE' value='0'/>
      <enumerator name='FARSIDE_DISTRIBUTE_BLOCK' value='1'/>
      <enumerator name='FARSIDE_DISTRIBUTE_CYCLIC' value='2'/>
    </enum-decl>
    <enum-decl name='farside_order' id='bfe84ba1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_ORDER_C' value='0'/>
      <enumerator name='FARSIDE_ORDER_FORTRAN' value='1'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='farside_dimension' size-in-bits='192' is-struct='yes' visibility='default' id='c7d5415e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='distribution' type-id='287e1afe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='ranks' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='block' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_dimension_t' type-id='c7d5415e' id='b0d4a0c6'/>
    <typedef-decl name='farside_distribution_t' type-id='61d03bd9' id='287e1afe'/>
    <typedef-decl name='farside_order_t' type-id='bfe84ba1' id='07c783a6'/>
    <typedef-decl name='farside_type_t' type-id='8717656e' id='00b39b70'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <qualified-type-def type-id='b0d4a0c6' const='yes' id='3bb34ab6'/>
    <pointer-type-def type-id='3bb34ab6' size-in-bits='64' id='973e7394'/>
    <qualified-type-def type-id='00b39b70' const='yes' id='233e2300'/>
    <pointer-type-def type-id='233e2300' size-in-bits='64' id='a4d15b1e'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <pointer-type-def type-id='00b39b70' size-in-bits='64' id='ff3d42e5'/>
    <pointer-type-def type-id='ff3d42e5' size-in-bits='64' id='9c702bdd'/>
    <function-decl name='farside_type_subarray' mangled-name='farside_type_subarray' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_subarray@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='dims'/>
      <parameter type-id='ee21e71c' name='sizes'/>
      <parameter type-id='ee21e71c' name='subsizes'/>
      <parameter type-id='ee21e71c' name='starts'/>
      <parameter type-id='07c783a6' name='order'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_darray' mangled-name='farside_type_darray' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_darray@@FARSIDE_0.1'>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='b59d7dce' name='dims'/>
      <parameter type-id='973e7394' name='dimensions'/>
      <parameter type-id='07c783a6' name='order'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <class-decl name='farside_type' is-struct='yes' visibility='default' is-declaration-only='yes' id='8717656e'/>
  </abi-instr>
  <abi-instr address-size='64' path='construct.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <qualified-type-def type-id='a4d15b1e' const='yes' id='52873a91'/>
    <pointer-type-def type-id='52873a91' size-in-bits='64' id='a5e17461'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <function-decl name='farside_type_contiguous' mangled-name='farside_type_contiguous' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_contiguous@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_vector' mangled-name='farside_type_vector' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_vector@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='length'/>
      <parameter type-id='9da381c4' name='stride'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_hvector' mangled-name='farside_type_hvector' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_hvector@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='length'/>
      <parameter type-id='9da381c4' name='stride'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_indexed' mangled-name='farside_type_indexed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_indexed@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ee21e71c' name='lengths'/>
      <parameter type-id='505bed1a' name='disps'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_hindexed' mangled-name='farside_type_hindexed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_hindexed@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ee21e71c' name='lengths'/>
      <parameter type-id='505bed1a' name='disps'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_indexed_block' mangled-name='farside_type_indexed_block' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_indexed_block@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='length'/>
      <parameter type-id='505bed1a' name='disps'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_hindexed_block' mangled-name='farside_type_hindexed_block' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_hindexed_block@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='length'/>
      <parameter type-id='505bed1a' name='disps'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_struct' mangled-name='farside_type_struct' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_struct@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ee21e71c' name='lengths'/>
      <parameter type-id='505bed1a' name='disps'/>
      <parameter type-id='a5e17461' name='olds'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_resized' mangled-name='farside_type_resized' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_resized@@FARSIDE_0.1'>
      <parameter type-id='9da381c4' name='lower_bound'/>
      <parameter type-id='9da381c4' name='extent'/>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_dup' mangled-name='farside_type_dup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_dup@@FARSIDE_0.1'>
      <parameter type-id='a4d15b1e' name='old'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='flatten.c' language='LANG_C11'>
    <class-decl name='farside_block' size-in-bits='128' is-struct='yes' visibility='default' id='b89b142b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_layout' size-in-bits='128' is-struct='yes' visibility='default' id='1990f398'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='a4d15b1e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_block_t' type-id='b89b142b' id='8332300f'/>
    <typedef-decl name='farside_layout_t' type-id='1990f398' id='0bf7ea0a'/>
    <pointer-type-def type-id='8332300f' size-in-bits='64' id='38ab2a5e'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='farside_type_pack' mangled-name='farside_type_pack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_pack@@FARSIDE_0.1'>
      <parameter type-id='0bf7ea0a' name='layout'/>
      <parameter type-id='b59d7dce' name='position'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='eaa32e2f' name='buffer'/>
      <parameter type-id='eaa32e2f' name='packed'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_unpack' mangled-name='farside_type_unpack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_unpack@@FARSIDE_0.1'>
      <parameter type-id='0bf7ea0a' name='layout'/>
      <parameter type-id='b59d7dce' name='position'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='eaa32e2f' name='packed'/>
      <parameter type-id='eaa32e2f' name='buffer'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_blocks' mangled-name='farside_type_blocks' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_blocks@@FARSIDE_0.1'>
      <parameter type-id='0bf7ea0a' name='layout'/>
      <parameter type-id='78c01427' name='position'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='38ab2a5e' name='blocks'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='restore.c' language='LANG_C11'>
    <function-decl name='farside_type_restore' mangled-name='farside_type_restore' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_restore@@FARSIDE_0.1'>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='9c702bdd' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='serialize.c' language='LANG_C11'>
    <function-decl name='farside_type_serialize' mangled-name='farside_type_serialize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_serialize@@FARSIDE_0.1'>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='78c01427' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='type.c' language='LANG_C11'>
    <class-decl name='farside_type_info' size-in-bits='448' is-struct='yes' visibility='default' id='4bd3e277'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='lower_bound' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='extent' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='true_lower_bound' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='true_extent' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='element' type-id='a4d15b1e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_type_info_t' type-id='4bd3e277' id='84684543'/>
    <pointer-type-def type-id='a4d15b1e' size-in-bits='64' id='a99292dc'/>
    <pointer-type-def type-id='84684543' size-in-bits='64' id='dcedfbb2'/>
    <function-decl name='farside_type_commit' mangled-name='farside_type_commit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_commit@@FARSIDE_0.1'>
      <parameter type-id='ff3d42e5' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_free' mangled-name='farside_type_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_free@@FARSIDE_0.1'>
      <parameter type-id='ff3d42e5' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_named' mangled-name='farside_type_named' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_named@@FARSIDE_0.2'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='a99292dc' name='type'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_type_info' mangled-name='farside_type_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_type_info@@FARSIDE_0.1'>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='dcedfbb2' name='info'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='fence.c' language='LANG_C11'>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <function-decl name='farside_win_fence' mangled-name='farside_win_fence' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_fence@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='f0981eeb' name='mode'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='flush.c' language='LANG_C11'>
    <function-decl name='farside_win_flush' mangled-name='farside_win_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_flush@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_flush_local' mangled-name='farside_win_flush_local' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_flush_local@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_flush_all' mangled-name='farside_win_flush_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_flush_all@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_flush_local_all' mangled-name='farside_win_flush_local_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_flush_local_all@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_sync' mangled-name='farside_win_sync' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_sync@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lock.c' language='LANG_C11'>
    <enum-decl name='farside_lock' id='58ca75a8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_LOCK_SHARED' value='1'/>
      <enumerator name='FARSIDE_LOCK_EXCLUSIVE' value='2'/>
    </enum-decl>
    <typedef-decl name='farside_lock_t' type-id='58ca75a8' id='b86b04cf'/>
    <function-decl name='farside_win_lock' mangled-name='farside_win_lock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_lock@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='b86b04cf' name='lock'/>
      <parameter type-id='f0981eeb' name='mode'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_unlock' mangled-name='farside_win_unlock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_unlock@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_lock_all' mangled-name='farside_win_lock_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_lock_all@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='f0981eeb' name='mode'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_unlock_all' mangled-name='farside_win_unlock_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_unlock_all@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pscw.c' language='LANG_C11'>
    <function-decl name='farside_win_post' mangled-name='farside_win_post' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_post@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='count'/>
      <parameter type-id='6d60f45d' name='origins'/>
      <parameter type-id='f0981eeb' name='mode'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_wait' mangled-name='farside_win_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_wait@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_test' mangled-name='farside_win_test' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_test@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='d8e6b335' name='done'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_start' mangled-name='farside_win_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_start@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='count'/>
      <parameter type-id='6d60f45d' name='targets'/>
      <parameter type-id='f0981eeb' name='mode'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_complete' mangled-name='farside_win_complete' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_complete@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='access.c' language='LANG_C11'>
    <typedef-decl name='farside_ptr_t' type-id='9c313c2d' id='257ebe34'/>
    <function-decl name='farside_global_put' mangled-name='farside_global_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_put@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_get' mangled-name='farside_global_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_get@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='target'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_accumulate' mangled-name='farside_global_accumulate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_accumulate@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_fetch_and_op' mangled-name='farside_global_fetch_and_op' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_fetch_and_op@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_compare_and_swap' mangled-name='farside_global_compare_and_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_compare_and_swap@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='target'/>
      <parameter type-id='eaa32e2f' name='expected'/>
      <parameter type-id='eaa32e2f' name='desired'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_put_signal' mangled-name='farside_global_put_signal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_put_signal@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='5046f7e8' name='signal'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_signal_wait' mangled-name='farside_global_signal_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_signal_wait@@FARSIDE_0.2'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='8e9a712c' name='watches'/>
      <parameter type-id='b59d7dce' name='needed'/>
      <parameter type-id='9c313c2d' name='timeout_ns'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_flush' mangled-name='farside_global_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_flush@@FARSIDE_0.2'>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_ptr_local' mangled-name='farside_ptr_local' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ptr_local@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='ptr'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='farside_global_window' mangled-name='farside_global_window' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_window@@FARSIDE_0.2'>
      <return type-id='10ac4433'/>
    </function-decl>
    <function-decl name='farside_ptr_disp' mangled-name='farside_ptr_disp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ptr_disp@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='ptr'/>
      <return type-id='9c313c2d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='block.c' language='LANG_C11'>
    <pointer-type-def type-id='257ebe34' size-in-bits='64' id='950cf153'/>
    <function-decl name='farside_global_alloc' mangled-name='farside_global_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_alloc@@FARSIDE_0.2'>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='b59d7dce' name='alignment'/>
      <parameter type-id='950cf153' name='ptr'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_free' mangled-name='farside_global_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_free@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='ptr'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='chunk.c' language='LANG_C11'>
    <function-decl name='farside_ptr_chunk' mangled-name='farside_ptr_chunk' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ptr_chunk@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='ptr'/>
      <parameter type-id='950cf153' name='start'/>
      <parameter type-id='78c01427' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='start.c' language='LANG_C11'>
    <function-decl name='farside_global_start' mangled-name='farside_global_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_start@@FARSIDE_0.2'>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='symmetric.c' language='LANG_C11'>
    <function-decl name='farside_global_alloc_symmetric' mangled-name='farside_global_alloc_symmetric' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_alloc_symmetric@@FARSIDE_0.2'>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='b59d7dce' name='alignment'/>
      <parameter type-id='950cf153' name='ptr'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_global_free_symmetric' mangled-name='farside_global_free_symmetric' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_global_free_symmetric@@FARSIDE_0.2'>
      <parameter type-id='257ebe34' name='ptr'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='request.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <typedef-decl name='farside_request_t' type-id='c7107503' id='992361df'/>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <pointer-type-def type-id='992361df' size-in-bits='64' id='402ae836'/>
    <pointer-type-def type-id='402ae836' size-in-bits='64' id='1f8b6414'/>
    <function-decl name='farside_request_wait' mangled-name='farside_request_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_request_wait@@FARSIDE_0.1'>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_request_test' mangled-name='farside_request_test' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_request_test@@FARSIDE_0.1'>
      <parameter type-id='1f8b6414' name='request'/>
      <parameter type-id='d8e6b335' name='done'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_request_free' mangled-name='farside_request_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_request_free@@FARSIDE_0.1'>
      <parameter type-id='402ae836' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_request_wait_all' mangled-name='farside_request_wait_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_request_wait_all@@FARSIDE_0.2'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='1f8b6414' name='requests'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_request_wait_any' mangled-name='farside_request_wait_any' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_request_wait_any@@FARSIDE_0.2'>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='1f8b6414' name='requests'/>
      <parameter type-id='78c01427' name='index'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <class-decl name='farside_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='c7107503'/>
  </abi-instr>
  <abi-instr address-size='64' path='accumulate.c' language='LANG_C11'>
    <function-decl name='farside_accumulate' mangled-name='farside_accumulate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_accumulate@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_get_accumulate' mangled-name='farside_get_accumulate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_get_accumulate@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_fetch_and_op' mangled-name='farside_fetch_and_op' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_fetch_and_op@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_compare_and_swap' mangled-name='farside_compare_and_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_compare_and_swap@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='expected'/>
      <parameter type-id='eaa32e2f' name='desired'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_accumulate_typed' mangled-name='farside_accumulate_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_accumulate_typed@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='0bf7ea0a' name='source_layout'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_get_accumulate_typed' mangled-name='farside_get_accumulate_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_get_accumulate_typed@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='0bf7ea0a' name='source_layout'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='0bf7ea0a' name='result_layout'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='create.c' language='LANG_C11'>
    <class-decl name='farside_win_options' size-in-bits='384' is-struct='yes' visibility='default' id='e58b5735'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='alignment' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='hints' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='memory_kind' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_win_options_t' type-id='e58b5735' id='e05b8d09'/>
    <qualified-type-def type-id='e05b8d09' const='yes' id='f4b45179'/>
    <pointer-type-def type-id='f4b45179' size-in-bits='64' id='8adc05a9'/>
    <pointer-type-def type-id='10ac4433' size-in-bits='64' id='582f335b'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <function-decl name='farside_win_allocate' mangled-name='farside_win_allocate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_allocate@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='b59d7dce' name='unit'/>
      <parameter type-id='8adc05a9' name='options'/>
      <parameter type-id='63e171df' name='base'/>
      <parameter type-id='582f335b' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_allocate_shared' mangled-name='farside_win_allocate_shared' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_allocate_shared@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='b59d7dce' name='unit'/>
      <parameter type-id='8adc05a9' name='options'/>
      <parameter type-id='63e171df' name='base'/>
      <parameter type-id='582f335b' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_create' mangled-name='farside_win_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_create@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='base'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='b59d7dce' name='unit'/>
      <parameter type-id='8adc05a9' name='options'/>
      <parameter type-id='582f335b' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_create_dynamic' mangled-name='farside_win_create_dynamic' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_create_dynamic@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='8adc05a9' name='options'/>
      <parameter type-id='582f335b' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='free.c' language='LANG_C11'>
    <function-decl name='farside_win_settle' mangled-name='farside_win_settle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_settle@@FARSIDE_0.2'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_free' mangled-name='farside_win_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_free@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='put.c' language='LANG_C11'>
    <function-decl name='farside_put' mangled-name='farside_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_put@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_get' mangled-name='farside_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_get@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_put_typed' mangled-name='farside_put_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_put_typed@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='0bf7ea0a' name='source_layout'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_get_typed' mangled-name='farside_get_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_get_typed@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='0bf7ea0a' name='result_layout'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='query.c' language='LANG_C11'>
    <enum-decl name='farside_flavor' id='0c3a7533'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_FLAVOR_ALLOCATED' value='1'/>
      <enumerator name='FARSIDE_FLAVOR_SHARED' value='2'/>
      <enumerator name='FARSIDE_FLAVOR_CREATED' value='3'/>
      <enumerator name='FARSIDE_FLAVOR_DYNAMIC' value='4'/>
    </enum-decl>
    <class-decl name='farside_segment' size-in-bits='512' is-struct='yes' visibility='default' id='18600dd7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='route' type-id='f2d8d403' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='driver' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='base' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='unit' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='is_on_device' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_win_info' size-in-bits='256' is-struct='yes' visibility='default' id='feb35f15'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flavor' type-id='eb54c97c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='hints' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='ranks' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_flavor_t' type-id='0c3a7533' id='eb54c97c'/>
    <typedef-decl name='farside_segment_t' type-id='18600dd7' id='85851faf'/>
    <typedef-decl name='farside_win_info_t' type-id='feb35f15' id='c77275fb'/>
    <pointer-type-def type-id='85851faf' size-in-bits='64' id='a787d482'/>
    <pointer-type-def type-id='c77275fb' size-in-bits='64' id='32f3f784'/>
    <function-decl name='farside_win_set_name' mangled-name='farside_win_set_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_set_name@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_info' mangled-name='farside_win_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_info@@FARSIDE_0.1'>
      <parameter type-id='168bfda6' name='win'/>
      <parameter type-id='32f3f784' name='info'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_query' mangled-name='farside_win_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_query@@FARSIDE_0.1'>
      <parameter type-id='168bfda6' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='a787d482' name='segment'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scale.c' language='LANG_C11'>
    <function-decl name='farside_accumulate_scaled' mangled-name='farside_accumulate_scaled' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_accumulate_scaled@@FARSIDE_0.2'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='0bf7ea0a' name='source_layout'/>
      <parameter type-id='eaa32e2f' name='scale'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='signal.c' language='LANG_C11'>
    <class-decl name='farside_signal' size-in-bits='192' is-struct='yes' visibility='default' id='ebefa7c6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='disp' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='op' type-id='40b9c87f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_signal_t' type-id='ebefa7c6' id='5046f7e8'/>
    <function-decl name='farside_put_signal' mangled-name='farside_put_signal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_put_signal@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='5046f7e8' name='signal'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_put_signal_typed' mangled-name='farside_put_signal_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_put_signal_typed@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='disp'/>
      <parameter type-id='0bf7ea0a' name='target'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='0bf7ea0a' name='source_layout'/>
      <parameter type-id='5046f7e8' name='signal'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_notify' mangled-name='farside_win_notify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_notify@@FARSIDE_0.2'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='10ac4433' name='signals'/>
      <parameter type-id='5046f7e8' name='signal'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_order' mangled-name='farside_win_order' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_order@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='watch.c' language='LANG_C11'>
    <enum-decl name='farside_compare' id='4c1f636e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_COMPARE_EQ' value='1'/>
      <enumerator name='FARSIDE_COMPARE_NE' value='2'/>
      <enumerator name='FARSIDE_COMPARE_LT' value='3'/>
      <enumerator name='FARSIDE_COMPARE_LE' value='4'/>
      <enumerator name='FARSIDE_COMPARE_GT' value='5'/>
      <enumerator name='FARSIDE_COMPARE_GE' value='6'/>
      <enumerator name='FARSIDE_COMPARE_SIGNED' value='256'/>
      <enumerator name='FARSIDE_COMPARE_32_BITS' value='512'/>
    </enum-decl>
    <class-decl name='farside_watch' size-in-bits='320' is-struct='yes' visibility='default' id='a358d88d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='disp' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='compare' type-id='84115af1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='seen' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='met' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_compare_t' type-id='4c1f636e' id='84115af1'/>
    <typedef-decl name='farside_watch_t' type-id='a358d88d' id='ab42eda1'/>
    <pointer-type-def type-id='ab42eda1' size-in-bits='64' id='8e9a712c'/>
    <function-decl name='farside_signal_test' mangled-name='farside_signal_test' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_signal_test@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='8e9a712c' name='watches'/>
      <parameter type-id='78c01427' name='met'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_signal_wait' mangled-name='farside_signal_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_signal_wait@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='8e9a712c' name='watches'/>
      <parameter type-id='b59d7dce' name='needed'/>
      <parameter type-id='9c313c2d' name='timeout_ns'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='context.c' language='LANG_C11'>
    <pointer-type-def type-id='d6bf3716' size-in-bits='64' id='4b03f374'/>
    <class-decl name='farside_ctx' is-struct='yes' visibility='default' is-declaration-only='yes' id='0f249cb5'/>
    <function-decl name='farside_ctx_create' mangled-name='farside_ctx_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ctx_create@@FARSIDE_0.1'>
      <parameter type-id='4b03f374' name='ctx'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_ctx_free' mangled-name='farside_ctx_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ctx_free@@FARSIDE_0.1'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_view' mangled-name='farside_win_view' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_view@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='d6bf3716' name='ctx'/>
      <parameter type-id='582f335b' name='view'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_ctx_order' mangled-name='farside_ctx_order' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ctx_order@@FARSIDE_0.2'>
      <parameter type-id='d6bf3716' name='ctx'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='host.c' language='LANG_C11'>
    <function-decl name='farside_checking' mangled-name='farside_checking' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_checking@@FARSIDE_0.2'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='farside_check_release' mangled-name='farside_check_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_check_release@@FARSIDE_0.2'>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='key'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_check_acquire' mangled-name='farside_check_acquire' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_check_acquire@@FARSIDE_0.2'>
      <parameter type-id='95e97e5e' name='rank'/>
      <parameter type-id='9c313c2d' name='key'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='info.c' language='LANG_C11'>
    <class-decl name='farside_cost' size-in-bits='96' is-struct='yes' visibility='default' id='885b456f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='overhead_ns' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='latency_ns' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes_per_us' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_driver_info' size-in-bits='832' is-struct='yes' visibility='default' id='190cde2d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='peers' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='max_packet' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='max_tail' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='max_rma' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='offload' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='520'>
        <var-decl name='atomics' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='528'>
        <var-decl name='wakes' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='send' type-id='783b1219' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='put' type-id='783b1219' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='get' type-id='783b1219' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_memory_kind_info' size-in-bits='256' is-struct='yes' visibility='default' id='51588a69'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='in_use' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_setting_info' size-in-bits='320' is-struct='yes' visibility='default' id='84df5f1b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='initial' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='help' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_topology_info' size-in-bits='512' is-struct='yes' visibility='default' id='45e82208'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='host' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='start' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='packages' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='numa_nodes' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cpus' type-id='f0981eeb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='binding' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='node_ranks' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='oversubscribed' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_cost_t' type-id='885b456f' id='783b1219'/>
    <typedef-decl name='farside_driver_info_t' type-id='190cde2d' id='1c0009d1'/>
    <typedef-decl name='farside_memory_kind_info_t' type-id='51588a69' id='dc947bf7'/>
    <typedef-decl name='farside_setting_info_t' type-id='84df5f1b' id='c70d13e9'/>
    <typedef-decl name='farside_topology_info_t' type-id='45e82208' id='998f0d88'/>
    <pointer-type-def type-id='1c0009d1' size-in-bits='64' id='f1bc38cc'/>
    <pointer-type-def type-id='dc947bf7' size-in-bits='64' id='84f0b300'/>
    <pointer-type-def type-id='c70d13e9' size-in-bits='64' id='239b6ece'/>
    <pointer-type-def type-id='998f0d88' size-in-bits='64' id='4951a463'/>
    <function-decl name='farside_topology_info' mangled-name='farside_topology_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_topology_info@@FARSIDE_0.1'>
      <parameter type-id='4951a463' name='info'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_driver_count' mangled-name='farside_driver_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_driver_count@@FARSIDE_0.1'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='farside_driver_info' mangled-name='farside_driver_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_driver_info@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='f1bc38cc' name='info'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_memory_kind_count' mangled-name='farside_memory_kind_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_memory_kind_count@@FARSIDE_0.2'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='farside_memory_kind_info' mangled-name='farside_memory_kind_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_memory_kind_info@@FARSIDE_0.2'>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='84f0b300' name='info'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_memory_kind_start' mangled-name='farside_memory_kind_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_memory_kind_start@@FARSIDE_0.2'>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_setting_count' mangled-name='farside_setting_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_setting_count@@FARSIDE_0.1'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='farside_setting_info' mangled-name='farside_setting_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_setting_info@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='239b6ece' name='info'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='life.c' language='LANG_C11'>
    <enum-decl name='farside_thread_level' id='326c3c66'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_THREAD_SINGLE' value='0'/>
      <enumerator name='FARSIDE_THREAD_FUNNELED' value='1'/>
      <enumerator name='FARSIDE_THREAD_SERIALIZED' value='2'/>
      <enumerator name='FARSIDE_THREAD_MULTIPLE' value='3'/>
    </enum-decl>
    <class-decl name='farside_bootstrap' size-in-bits='384' is-struct='yes' visibility='default' id='680272ac'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='ranks' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='allgather' type-id='9aa9b18f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='barrier' type-id='b9b212f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='abort' type-id='03347643' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='farside_init_options' size-in-bits='448' is-struct='yes' visibility='default' id='17cbebe9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='thread_level' type-id='06b2d281' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bootstrap' type-id='9d2320ba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='idle' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='idle_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reword' type-id='e3eea7c2' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_bootstrap_t' type-id='680272ac' id='ccbe1e84'/>
    <typedef-decl name='farside_init_options_t' type-id='17cbebe9' id='6f8d3ceb'/>
    <typedef-decl name='farside_thread_level_t' type-id='326c3c66' id='06b2d281'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='ccbe1e84' const='yes' id='ec4e38b4'/>
    <pointer-type-def type-id='ec4e38b4' size-in-bits='64' id='9d2320ba'/>
    <qualified-type-def type-id='6f8d3ceb' const='yes' id='86eb5abb'/>
    <pointer-type-def type-id='86eb5abb' size-in-bits='64' id='f57f9243'/>
    <pointer-type-def type-id='06b2d281' size-in-bits='64' id='50fa6a2a'/>
    <pointer-type-def type-id='9efbfb11' size-in-bits='64' id='b9b212f5'/>
    <pointer-type-def type-id='60bfa96b' size-in-bits='64' id='9aa9b18f'/>
    <pointer-type-def type-id='80695810' size-in-bits='64' id='e3eea7c2'/>
    <pointer-type-def type-id='f712e2b7' size-in-bits='64' id='03347643'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <function-decl name='farside_version' mangled-name='farside_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_version@@FARSIDE_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='farside_running' mangled-name='farside_running' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_running@@FARSIDE_0.2'>
      <parameter type-id='50fa6a2a' name='level'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='farside_wants_calls' mangled-name='farside_wants_calls' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_wants_calls@@FARSIDE_0.2'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='farside_rank' mangled-name='farside_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_rank@@FARSIDE_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='farside_ranks' mangled-name='farside_ranks' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_ranks@@FARSIDE_0.1'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='farside_progress' mangled-name='farside_progress' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_progress@@FARSIDE_0.1'>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_init' mangled-name='farside_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_init@@FARSIDE_0.1'>
      <parameter type-id='f57f9243' name='options'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_finalize_begin' mangled-name='farside_finalize_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_finalize_begin@@FARSIDE_0.1'>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_finalize' mangled-name='farside_finalize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_finalize@@FARSIDE_0.1'>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_finalize_at_exit' mangled-name='farside_finalize_at_exit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_finalize_at_exit@@FARSIDE_0.2'>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_abort' mangled-name='farside_abort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_abort@@FARSIDE_0.2'>
      <parameter type-id='95e97e5e' name='status'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='9efbfb11'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='60bfa96b'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='80695810'>
      <parameter type-id='c894953d'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f712e2b7'>
      <parameter type-id='95e97e5e' name='status'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='memory.c' language='LANG_C11'>
    <function-decl name='farside_mem_alloc' mangled-name='farside_mem_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_mem_alloc@@FARSIDE_0.1'>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='b59d7dce' name='alignment'/>
      <parameter type-id='63e171df' name='base'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_mem_commit' mangled-name='farside_mem_commit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_mem_commit@@FARSIDE_0.2'>
      <parameter type-id='eaa32e2f' name='base'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_mem_free' mangled-name='farside_mem_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_mem_free@@FARSIDE_0.1'>
      <parameter type-id='eaa32e2f' name='base'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='barrier.c' language='LANG_C11'>
    <typedef-decl name='farside_team_t' type-id='5fcdac27' id='738231c9'/>
    <pointer-type-def type-id='738231c9' size-in-bits='64' id='80f7b812'/>
    <function-decl name='farside_team_barrier_start' mangled-name='farside_team_barrier_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_barrier_start@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='1f8b6414' name='request'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <class-decl name='farside_team' is-struct='yes' visibility='default' is-declaration-only='yes' id='5fcdac27'/>
  </abi-instr>
  <abi-instr address-size='64' path='collective.c' language='LANG_C11'>
    <function-decl name='farside_team_barrier' mangled-name='farside_team_barrier' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_barrier@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_broadcast' mangled-name='farside_team_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_broadcast@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='95e97e5e' name='root'/>
      <parameter type-id='eaa32e2f' name='buffer'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='gather.c' language='LANG_C11'>
    <function-decl name='farside_team_allgather' mangled-name='farside_team_allgather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_allgather@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_allgatherv' mangled-name='farside_team_allgatherv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_allgatherv@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='ee21e71c' name='bytes'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_alltoall' mangled-name='farside_team_alltoall' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_alltoall@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_alltoallv' mangled-name='farside_team_alltoallv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_alltoallv@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='ee21e71c' name='sent'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <parameter type-id='ee21e71c' name='received'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='reduce.c' language='LANG_C11'>
    <enum-decl name='farside_op' id='fbd1d310'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_OP_SUM' value='1'/>
      <enumerator name='FARSIDE_OP_PROD' value='2'/>
      <enumerator name='FARSIDE_OP_MIN' value='3'/>
      <enumerator name='FARSIDE_OP_MAX' value='4'/>
      <enumerator name='FARSIDE_OP_LAND' value='5'/>
      <enumerator name='FARSIDE_OP_LOR' value='6'/>
      <enumerator name='FARSIDE_OP_LXOR' value='7'/>
      <enumerator name='FARSIDE_OP_BAND' value='8'/>
      <enumerator name='FARSIDE_OP_BOR' value='9'/>
      <enumerator name='FARSIDE_OP_BXOR' value='10'/>
      <enumerator name='FARSIDE_OP_MINLOC' value='11'/>
      <enumerator name='FARSIDE_OP_MAXLOC' value='12'/>
      <enumerator name='FARSIDE_OP_REPLACE' value='13'/>
      <enumerator name='FARSIDE_OP_NO_OP' value='14'/>
    </enum-decl>
    <typedef-decl name='farside_op_t' type-id='fbd1d310' id='40b9c87f'/>
    <function-decl name='farside_team_allreduce' mangled-name='farside_team_allreduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_allreduce@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_reduce' mangled-name='farside_team_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_reduce@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='95e97e5e' name='root'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_scan' mangled-name='farside_team_scan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_scan@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_exscan' mangled-name='farside_team_exscan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_exscan@@FARSIDE_0.2'>
      <parameter type-id='80f7b812' name='team'/>
      <parameter type-id='eaa32e2f' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a4d15b1e' name='type'/>
      <parameter type-id='40b9c87f' name='op'/>
      <parameter type-id='eaa32e2f' name='result'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='team.c' language='LANG_C11'>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <qualified-type-def type-id='738231c9' const='yes' id='0b31dd59'/>
    <pointer-type-def type-id='0b31dd59' size-in-bits='64' id='127f9c09'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <pointer-type-def type-id='80f7b812' size-in-bits='64' id='3df70028'/>
    <function-decl name='farside_team_create' mangled-name='farside_team_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_create@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='parent'/>
      <parameter type-id='95e97e5e' name='count'/>
      <parameter type-id='6d60f45d' name='ranks'/>
      <parameter type-id='9c313c2d' name='tag'/>
      <parameter type-id='3df70028' name='team'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_split' mangled-name='farside_team_split' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_split@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='parent'/>
      <parameter type-id='95e97e5e' name='color'/>
      <parameter type-id='95e97e5e' name='key'/>
      <parameter type-id='3df70028' name='team'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_split_shared' mangled-name='farside_team_split_shared' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_split_shared@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='parent'/>
      <parameter type-id='3df70028' name='team'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_world' mangled-name='farside_team_world' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_world@@FARSIDE_0.1'>
      <return type-id='80f7b812'/>
    </function-decl>
    <function-decl name='farside_team_free' mangled-name='farside_team_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_free@@FARSIDE_0.1'>
      <parameter type-id='80f7b812' name='team'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_team_rank' mangled-name='farside_team_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_rank@@FARSIDE_0.1'>
      <parameter type-id='127f9c09' name='team'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='farside_team_ranks' mangled-name='farside_team_ranks' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_ranks@@FARSIDE_0.1'>
      <parameter type-id='127f9c09' name='team'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='farside_team_world_rank' mangled-name='farside_team_world_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_team_world_rank@@FARSIDE_0.1'>
      <parameter type-id='127f9c09' name='team'/>
      <parameter type-id='95e97e5e' name='rank'/>
      <return type-id='95e97e5e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='regions.c' language='LANG_C11'>
    <typedef-decl name='farside_win_t' type-id='3eaf09e9' id='f5ae03b8'/>
    <pointer-type-def type-id='f5ae03b8' size-in-bits='64' id='10ac4433'/>
    <function-decl name='farside_win_attach' mangled-name='farside_win_attach' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_attach@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='eaa32e2f' name='base'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <function-decl name='farside_win_detach' mangled-name='farside_win_detach' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_detach@@FARSIDE_0.1'>
      <parameter type-id='10ac4433' name='win'/>
      <parameter type-id='eaa32e2f' name='base'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
    <class-decl name='farside_win' is-struct='yes' visibility='default' is-declaration-only='yes' id='3eaf09e9'/>
  </abi-instr>
  <abi-instr address-size='64' path='stats.c' language='LANG_C11'>
    <enum-decl name='farside_route' id='4f0e61f4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='FARSIDE_ROUTE_MAPPED' value='0'/>
      <enumerator name='FARSIDE_ROUTE_CROSS_MEMORY' value='1'/>
      <enumerator name='FARSIDE_ROUTE_NATIVE' value='2'/>
      <enumerator name='FARSIDE_ROUTE_MESSAGE' value='3'/>
      <enumerator name='FARSIDE_ROUTE_DEVICE' value='4'/>
    </enum-decl>
    <class-decl name='farside_stats' size-in-bits='192' is-struct='yes' visibility='default' id='cc1f7675'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='operations' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='farside_route_t' type-id='4f0e61f4' id='f2d8d403'/>
    <typedef-decl name='farside_stats_t' type-id='cc1f7675' id='b13d67ad'/>
    <qualified-type-def type-id='f5ae03b8' const='yes' id='c54aaba8'/>
    <pointer-type-def type-id='c54aaba8' size-in-bits='64' id='168bfda6'/>
    <pointer-type-def type-id='b13d67ad' size-in-bits='64' id='513b0ed4'/>
    <function-decl name='farside_route_name' mangled-name='farside_route_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_route_name@@FARSIDE_0.1'>
      <parameter type-id='f2d8d403' name='route'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='farside_win_stats' mangled-name='farside_win_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='farside_win_stats@@FARSIDE_0.1'>
      <parameter type-id='168bfda6' name='win'/>
      <parameter type-id='f2d8d403' name='route'/>
      <parameter type-id='513b0ed4' name='stats'/>
      <return type-id='6bbc5af6'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
