#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mg_connection;
struct ssl_st;

// Has civetweb read requests from a non-blocking socket, on the calling thread, until the client
// ends the connection or `answer` returns false. It has no timeout: shutdown(2) on the socket ends
// it. `tls` is null, or has had its handshake. The caller keeps both.
//
// `refusal` is 0 for a request, and otherwise the HTTP status that says why the bytes are none.
void civetweb_serve(int socket, struct ssl_st* tls,
                    bool (*answer)(void* user_data, struct mg_connection*, int refusal),
                    void* user_data);

// civetweb holds 64 headers at a time. This replaces them by the request's next ones, and returns
// their number: 0 after the last, and -1 at a line that is no header.
int civetweb_parse_next_headers(struct mg_connection* connection);

#ifdef __cplusplus
}
#endif
