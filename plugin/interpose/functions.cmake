# The functions of the compilers' runtimes that Gangway defines. NAME:N takes N words; a variable
# list is not counted. These become the FUNCTION rows of two .def files, and a version script.

# A routine is bound with "@", so only a reference to its own version finds it. `dlsym` does not,
# and nor do other runtimes' programs, which have routines of the same names.
macro(add_rows rows version fields)
  list(APPEND versions ${version})
  foreach(function ${ARGN})
    string(REPLACE ":" ";" parts "${function}:6")
    list(GET parts 0 name)
    list(GET parts 1 words)
    set(binding "@@")
    if(name MATCHES "^(omp_|acc_|GOMP_offload_)")
      set(binding "@")
    endif()
    string(APPEND ${rows} "FUNCTION(${name}, \"${binding}\", \"${version}\", ${words}${fields})\n")
  endforeach()
endmacro()

# `kind` and `device_word` are as call.hpp has them.
macro(libgomp version kind device_word)
  add_rows(libgomp_rows ${version} ", ${kind}, ${device_word}" ${ARGN})
endmacro()

# OpenMP's directives
libgomp(GOMP_4.5 registration -1 GOMP_offload_register_ver:4 GOMP_offload_unregister_ver:4)
libgomp(GOMP_4.5 region 0 GOMP_target_ext:9)
libgomp(GOMP_4.5 begin_data 0 GOMP_target_data_ext:5)
libgomp(GOMP_4.0 end_data -1 GOMP_target_end_data:0)
libgomp(GOMP_4.5 update 0 GOMP_target_update_ext:7)
libgomp(GOMP_4.5 enter_data 0 GOMP_target_enter_exit_data:7)
libgomp(GOMP_5.1.3 other 0 GOMP_interop:11)

# OpenMP's routines. Those that end in an underscore are Fortran's.
libgomp(OMP_4.0 setting -1 omp_get_default_device:0 omp_get_default_device_:0)
libgomp(OMP_4.0 query -1 omp_get_num_devices:0 omp_get_num_devices_:0)
libgomp(OMP_4.5 query -1 omp_get_initial_device:0 omp_get_initial_device_:0)
libgomp(OMP_5.0.2 query -1 omp_get_device_num:0 omp_get_device_num_:0)
libgomp(GOMP_6.0 query -1 omp_get_device_from_uid:1 omp_get_device_from_uid_:2
  omp_get_uid_from_device:1 omp_get_uid_from_device_:3 omp_get_uid_from_device_8_:3)
libgomp(OMP_4.5 allocate 1 omp_target_alloc:2)
libgomp(OMP_4.5 release 1 omp_target_free:2 omp_target_disassociate_ptr:2)
libgomp(OMP_4.5 other 4 omp_target_associate_ptr:5)
libgomp(OMP_4.5 lookup 1 omp_target_is_present:2)
libgomp(OMP_5.1.1 lookup 1 omp_get_mapped_ptr:2)
libgomp(OMP_5.1.1 lookup 2 omp_target_is_accessible:3)
libgomp(OMP_4.5 copy 6 omp_target_memcpy:7)
libgomp(OMP_4.5 copy 10 omp_target_memcpy_rect:11)
libgomp(OMP_5.1.1 copy 6 omp_target_memcpy_async:9)
libgomp(OMP_5.1.1 copy 10 omp_target_memcpy_rect_async:13)
libgomp(GOMP_6.0.1 other 3 omp_target_memset:4 omp_target_memset_async:6)

# OpenACC's directives
libgomp(GOACC_2.0.1 region -1 GOACC_parallel_keyed:6)
libgomp(GOACC_2.0 begin_data -1 GOACC_data_start:5)
libgomp(GOACC_2.0 end_data -1 GOACC_data_end:0)
libgomp(GOACC_2.0 update -1 GOACC_update:7)
libgomp(GOACC_2.0.2 enter_data -1 GOACC_enter_data:7)
libgomp(GOACC_2.0.2 exit_data -1 GOACC_exit_data:7)
libgomp(GOACC_2.0 exit_data -1 GOACC_enter_exit_data:7)
libgomp(GOACC_2.0.1 exit_data -1 GOACC_declare:5)
libgomp(GOACC_2.0 wait -1 GOACC_wait:2)

# OpenACC's routines. Fortran's call these.
libgomp(OACC_2.0 query -1 acc_get_num_devices:1 acc_get_device_type:0 acc_get_device_num:1
  acc_get_current_cuda_device:0 acc_get_current_cuda_context:0)
libgomp(OACC_2.6 query -1 acc_get_property:3 acc_get_property_string:3)
libgomp(OACC_2.0 other -1 acc_init:1 acc_set_device_type:1 acc_set_device_num:2
  acc_get_cuda_stream:1 acc_set_cuda_stream:2 acc_map_data:3)
libgomp(OACC_2.0 allocate -1 acc_malloc:1)
libgomp(OACC_2.0 release -1 acc_shutdown:1 acc_free:1 acc_delete:2 acc_unmap_data:1)
libgomp(OACC_2.5 release -1 acc_delete_async:3 acc_delete_finalize:2 acc_delete_finalize_async:3)
libgomp(OACC_2.6 release -1 acc_detach:1 acc_detach_async:2 acc_detach_finalize:1
  acc_detach_finalize_async:2)
libgomp(OACC_2.0 enter_data -1 acc_copyin:2 acc_create:2 acc_present_or_copyin:2
  acc_present_or_create:2)
libgomp(OACC_2.0.1 enter_data -1 acc_pcopyin:2 acc_pcreate:2)
libgomp(OACC_2.5 enter_data -1 acc_copyin_async:3 acc_create_async:3)
libgomp(OACC_2.6 enter_data -1 acc_attach:1 acc_attach_async:2)
libgomp(OACC_2.0 exit_data -1 acc_copyout:2)
libgomp(OACC_2.5 exit_data -1 acc_copyout_async:3 acc_copyout_finalize:2
  acc_copyout_finalize_async:3)
libgomp(OACC_2.0 update -1 acc_update_device:2 acc_update_self:2)
libgomp(OACC_2.5 update -1 acc_update_device_async:3 acc_update_self_async:3)
libgomp(OACC_2.0 lookup -1 acc_is_present:2 acc_deviceptr:1 acc_hostptr:1)
libgomp(OACC_2.0 copy -1 acc_memcpy_to_device:3 acc_memcpy_from_device:3)
libgomp(OACC_2.5 copy -1 acc_memcpy_to_device_async:4 acc_memcpy_from_device_async:4)
libgomp(OACC_2.6.1 copy -1 acc_memcpy_device:3 acc_memcpy_device_async:4)
libgomp(OACC_2.0 wait -1 acc_wait:1 acc_wait_async:2 acc_wait_all:0 acc_wait_all_async:1
  acc_async_test:1 acc_async_test_all:0)
libgomp(OACC_2.0.1 wait -1 acc_async_wait:1 acc_async_wait_all:0)

# All of libomptarget. Those without a number have at most 6 words, which lie in registers.
set(libomptarget_functions __kmpc_push_target_tripcount __kmpc_push_target_tripcount_mapper
  __tgt_get_num_devices __tgt_init_all_rtls __tgt_interop_destroy __tgt_interop_init:7
  __tgt_interop_use __tgt_mapper_num_components __tgt_print_device_info __tgt_push_mapper_component
  __tgt_register_lib __tgt_register_requires __tgt_rtl_deinit __tgt_rtl_init __tgt_set_info_flag
  __tgt_target:7 __tgt_target_kernel __tgt_target_kernel_nowait __tgt_target_mapper:10
  __tgt_target_nowait:7 __tgt_target_nowait_mapper:10 __tgt_target_nowait_query __tgt_target_sync
  __tgt_target_teams:9 __tgt_target_teams_mapper:12 __tgt_target_teams_nowait:9
  __tgt_target_teams_nowait_mapper:12 __tgt_unregister_lib llvm_omp_target_alloc_device
  llvm_omp_target_alloc_host llvm_omp_target_alloc_shared llvm_omp_target_dynamic_shared_alloc
  llvm_omp_target_free_device llvm_omp_target_free_host llvm_omp_target_free_shared
  llvm_omp_target_lock_mem llvm_omp_target_unlock_mem omp_get_device_from_uid omp_get_device_num
  omp_get_initial_device omp_get_interop_int omp_get_interop_name omp_get_interop_ptr
  omp_get_interop_str omp_get_interop_type_desc omp_get_mapped_ptr omp_get_num_devices
  omp_get_uid_from_device omp_target_alloc omp_target_associate_ptr omp_target_disassociate_ptr
  omp_target_free omp_target_is_accessible omp_target_is_present omp_target_memcpy:7
  omp_target_memcpy_async:9 omp_target_memcpy_rect:11 omp_target_memcpy_rect_async:13
  omp_target_memset omp_target_memset_async ompx_dump_mapping_tables)
foreach(form begin begin_nowait end end_nowait update update_nowait)
  list(APPEND libomptarget_functions __tgt_target_data_${form} __tgt_target_data_${form}_mapper:9)
endforeach()
add_rows(libomptarget_rows VERS1.0 "" ${libomptarget_functions})
# libomp defines these too, and would pass them to the next library, whatever libgangway.so has chosen.
add_rows(libomp_rows VERSION "" omp_get_interop_int omp_get_interop_ptr omp_get_interop_str
  omp_get_interop_name omp_get_interop_type_desc omp_get_device_from_uid omp_get_uid_from_device)

foreach(runtime libgomp libomptarget libomp)
  file(GENERATE OUTPUT ${runtime}_functions.def CONTENT "${${runtime}_rows}")
endforeach()
# A reference that names no version finds all symbols of the first, so that has none of these.
list(REMOVE_DUPLICATES versions)
list(JOIN versions " {};\n" versions)
file(GENERATE OUTPUT versions.map CONTENT
  "GANGWAY { global: __asan_default_options; local: interposed_*; };\n${versions} {};\n")
