#ifndef VMSCOPE_RECORDER_H
#define VMSCOPE_RECORDER_H

#include "ruby/ruby.h"

extern VALUE vmscope_eError;

void define_thread_time(VALUE vmscope);
void define_timeline(VALUE vmscope);
void define_request(VALUE vmscope);
void define_server_timing(VALUE request);

#endif
