core_sources += files('driver.c')
