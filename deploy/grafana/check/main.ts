// The checks of the dashboards, in one process so that they share one Prometheus. The test
// Dashboards.* of e2e_tests runs this as: node main.js DASHBOARDS HOSTS.json ADDRESS

import "./layout_test.js";
import "./links_test.js";
import "./panels_test.js";
import "./schema_test.js";
