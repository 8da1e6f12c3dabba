// A libomptarget that does nothing. What a region takes with it is libomp's and the program's
// share.

void __tgt_register_lib(void) {}
void __tgt_unregister_lib(void) {}
int __tgt_get_num_devices(void) { return 1; }
int __tgt_target_kernel(void) { return 0; }
void __tgt_target_data_begin_mapper(void) {}
void __tgt_target_data_end_mapper(void) {}
void __tgt_target_data_update_mapper(void) {}
