lib_sources += files('driver.cpp')
