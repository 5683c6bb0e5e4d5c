# Read by ctest. Labels each test that needs a large package with what it needs. tests/run.sh leaves out
# the labelled tests, unless it is given --all.
set(browser "StatusPage\\.|\\.Dashboards\\.")
set(dataplane "\\.Testpmd\\.|OpenVswitch(Sleep)?\\.(Gives|Has)|\\.Soak\\.")
set(prometheus "\\.Prometheus\\.|\\.Rules\\.|\\.Incidents\\.|\\.VppSweep\\.Raises|Conservation\\.|EveryMetric\\.")
string(APPEND prometheus "|\\.WebConfig\\.[A-Za-z]*(Prometheus|NodeExporter)")
set(tools "Schema\\.|FitTheSchema|\\.Compare\\.HasAnExitStatus|\\.ManPage\\.|WorksInZsh")

foreach(test IN LISTS unit e2e_waiting e2e_serial)
  foreach(label browser dataplane prometheus tools)
    if(test MATCHES "${${label}}")
      set_tests_properties("${test}" PROPERTIES LABELS ${label})
    endif()
  endforeach()
endforeach()
