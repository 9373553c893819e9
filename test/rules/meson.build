suites += {'rules': {'sources': files('checker.cpp', 'graphs.cpp', 'streams.cpp')}}
