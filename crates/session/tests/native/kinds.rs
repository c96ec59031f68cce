//! A room admits only the clients that support its kind.

use thinwire_native::wire::{self, Capabilities, RefusalCode};
use thinwire_native::{Request, Role};
use thinwire_rooms::Room;

use crate::harness::{RELAY, ROLLBACK, Server, user};

#[test]
fn a_client_without_the_rooms_kind_is_refused_before_anything_changes() {
    for (declaration, kind, other) in
        [(ROLLBACK, wire::ROLLBACK, wire::RELAY), (RELAY, wire::RELAY, wire::ROLLBACK)]
    {
        let mut server = Server::new(declaration);
        let ann = server.join("Ann");
        assert_eq!(ann.welcome.kind.as_deref(), Some(kind));
        let before = server.harness.room.listing();
        let requests = |supported: &str| {
            let capabilities = || Capabilities::from_iter([supported]);
            let (role, password, key) = (Role::Player, String::new(), [0; 16]);
            let token = ann.token();
            [
                Request::Join {
                    user: user("Bob"),
                    role,
                    password,
                    key,
                    former_key: None,
                    saved: None,
                    capabilities: capabilities(),
                },
                Request::Resume { user: user("Ann"), token, capabilities: capabilities() },
            ]
        };

        for request in requests(other) {
            let client = server.harness.connect();
            assert_eq!(server.request(client, request).unwrap_err().code, RefusalCode::Unsupported);
        }
        assert_eq!(server.harness.room.listing(), before);
        assert_eq!((server.news(&ann), server.harness.closed(ann.client)), (vec![], None));
        assert_eq!(server.join("Cat").player, 2);

        for request in requests(kind) {
            let client = server.harness.connect();
            assert_eq!(server.request(client, request), Ok(()));
        }
    }
}
