"""The shapes of requests and answers, shared by the server, the client and the library."""
