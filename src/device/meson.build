core_sources += files('device.c', 'kinds.c', 'slot.c')
