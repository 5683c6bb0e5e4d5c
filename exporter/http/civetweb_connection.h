#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct mg_connection;
struct ssl_st;

// To be called once, before any connection. `answer` is civetweb's begin_request callback.
void civetweb_prepare(int (*answer)(struct mg_connection*));

// Has civetweb read requests from a non-blocking socket, on the calling thread, until either side
// ends the connection. It has no timeout: shutdown(2) on the socket ends it. `tls` is null, or has
// had its handshake. The caller keeps both. Each request carries `user_data`.
void civetweb_serve(int socket, struct ssl_st* tls, void* user_data);

#ifdef __cplusplus
}
#endif
