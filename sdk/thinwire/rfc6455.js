// The numbers of the WebSocket protocol. A bundler can inline them, since this file imports nothing.

export const CONTINUATION = 0;
export const BINARY = 2;
export const CLOSE = 8;
export const PING = 9;
export const PONG = 10;
export const FINAL = 0x80;
export const MASKED = 0x80;
export const ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
