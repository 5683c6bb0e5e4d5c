// civetweb's own server has a fixed pool of threads, and keeps its sockets to itself. It has no
// public function that serves a socket of ours, so this file is compiled as one with its source.
// It is written for 1.15 and 1.16, those of Debian 12 and 13.

#define USE_IPV6
#define NO_SSL_DL
#define OPENSSL_API_1_1
#define NO_CGI
#define NO_FILES
#define NO_CACHING
// By default civetweb wakes each waiting thread every two seconds, to see whether its server has
// stopped.
#define SOCKET_TIMEOUT_QUANTUM 86400000
#include "exporter/http/civetweb_connection.h"

#include <civetweb.c>

static struct mg_context shared_context;

// civetweb closes what it still holds after this callback.
static void take_back_socket(const struct mg_connection* ending) {
  struct mg_connection* connection = (struct mg_connection*)ending;
  connection->client.sock = INVALID_SOCKET;
  connection->ssl = NULL;
}

// Its messages are about clients' mistakes, which are no business of our log.
static int drop_message(const struct mg_connection* connection, const char* message) {
  (void)connection;
  (void)message;
  return 1;
}

void civetweb_prepare(int (*answer)(struct mg_connection*)) {
  mg_init_library(0);
  char** options = shared_context.dd.config;
  for (int i = 0; i < NUM_OPTIONS; ++i) options[i] = (char*)config_options[i].default_value;
  options[ENABLE_KEEP_ALIVE] = "yes";
  options[ENABLE_AUTH_DOMAIN_CHECK] = "no";
  options[REQUEST_TIMEOUT] = options[KEEP_ALIVE_TIMEOUT] = "86400000";
  options[ACCESS_CONTROL_ALLOW_ORIGIN] = "";
  shared_context.context_type = CONTEXT_SERVER;
  shared_context.callbacks = (struct mg_callbacks){
      .begin_request = answer, .log_message = drop_message, .connection_close = take_back_socket};
}

void civetweb_serve(int socket, struct ssl_st* tls, void* user_data) {
  char head[16 << 10];
  struct mg_connection connection = {
      .phys_ctx = &shared_context,
      .dom_ctx = &shared_context.dd,
      .client = {.sock = socket, .is_ssl = tls != NULL},
      .ssl = tls,
      .buf = head,
      .buf_size = sizeof head,
      .request_info = {.user_data = user_data},
  };
  // A request for a whole URL is answered if that has the port of this address.
  getsockname(socket, &connection.client.lsa.sa, &(socklen_t){sizeof connection.client.lsa});
  pthread_mutex_init(&connection.mutex, &pthread_mutex_attr);
  process_new_connection(&connection);
  pthread_mutex_destroy(&connection.mutex);
  if (connection.request_info.local_uri != connection.request_info.local_uri_raw)
    mg_free((void*)connection.request_info.local_uri);
}
