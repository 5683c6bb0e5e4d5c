// All use of civetweb's internals. Its own server has a fixed pool of threads and keeps its sockets
// to itself, so a crowd of stalled clients would hold up every scrape. It has no public function
// that serves a socket of ours, so this file is compiled as one with its source.

#define _GNU_SOURCE
#include <civetweb.h>
#include <ctype.h>

#if CIVETWEB_VERSION_MAJOR != 1 || CIVETWEB_VERSION_MINOR < 15 || CIVETWEB_VERSION_MINOR > 16
#error "This file uses civetweb's internals, and was tested with 1.15 and 1.16 alone."
#endif

#define USE_IPV6
#define NO_SSL_DL
#define OPENSSL_API_1_1
#define NO_CGI
#define NO_FILES
#define NO_CACHING
// By default civetweb wakes each waiting thread every two seconds, to see whether its server has
// stopped.
#define SOCKET_TIMEOUT_QUANTUM 86400000
// civetweb refuses a head that is not printable, although HTTP allows tabs in it.
#undef isprint
#define isprint(c) ((c) == '\t' || (isprint)(c))

#include <civetweb.c>

#include "exporter/http/civetweb_connection.h"

static struct mg_context shared_context = {
    .dd.config = {[REQUEST_TIMEOUT] = "86400000", [KEEP_ALIVE_TIMEOUT] = "86400000"}};

static void drop_head(struct mg_connection* connection) {
  connection->data_len -= connection->request_len;
  memmove(connection->buf, connection->buf + connection->request_len, connection->data_len);
}

// Returns 0 for a request, -1 if the connection has ended, and otherwise the status of a refusal.
static int read_request(struct mg_connection* connection) {
  struct mg_request_info* request = &connection->request_info;
  for (;; drop_head(connection)) {
    clock_gettime(CLOCK_MONOTONIC, &connection->req_time);
    connection->request_len = read_message(NULL, connection, connection->buf, connection->buf_size,
                                           &connection->data_len);
    if (connection->request_len == -2) return 431;
    if (connection->request_len <= 0) return connection->data_len > 0 ? 400 : -1;
    const int parsed = parse_http_request(connection->buf, connection->request_len, request);
    if (parsed > 0) return 0;
    if (parsed < 0)
      return request->http_version && !is_valid_http_method(request->request_method) ? 501 : 400;
    // These were blank lines, which may stand before a request.
  }
}

void civetweb_serve(int socket, struct ssl_st* tls,
                    bool (*answer)(void* user_data, struct mg_connection*, int refusal),
                    void* user_data) {
  char head[16 << 10];
  struct mg_connection connection = {
      .phys_ctx = &shared_context,
      .dom_ctx = &shared_context.dd,
      .connection_type = CONNECTION_TYPE_REQUEST,
      .client = {.sock = socket, .is_ssl = tls != NULL},
      .ssl = tls,
      .buf = head,
      .buf_size = sizeof head,
  };
  for (;; drop_head(&connection)) {
    const int refusal = read_request(&connection);
    if (refusal < 0) return;
    if (!answer(user_data, &connection, refusal) || refusal != 0) return;
  }
}

int civetweb_parse_next_headers(struct mg_connection* connection) {
  struct mg_request_info* request = &connection->request_info;
  const int count = request->num_headers;
  // The parser has put zeros in place of the line breaks that it has passed.
  char* rest =
      strchr(count > 0 ? request->http_headers[count - 1].value : request->http_version, 0);
  const char* end = connection->buf + connection->request_len;
  while (rest < end && (*rest == '\0' || *rest == '\r')) ++rest;
  if (rest == end) return 0;
  request->num_headers = parse_http_headers(&rest, request->http_headers);
  return request->num_headers > 0 ? request->num_headers : -1;
}
