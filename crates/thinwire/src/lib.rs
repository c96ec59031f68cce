//! A multiplayer game server that sends as few packets and bytes as a game allows.
