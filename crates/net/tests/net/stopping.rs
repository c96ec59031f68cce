//! What becomes of HTTP connections when the network stops.

use std::sync::Arc;

use axum::routing::get;
use axum::{Extension, Router};
use thinwire_net::Network;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::yield_now;
use tokio::time::timeout;

use crate::sockets::{PATIENCE, TestListener};

async fn stop_then_answer(Extension(network): Extension<Arc<Network>>) -> &'static str {
    network.stopping.cancel();
    for _ in 0..10 {
        yield_now().await;
    }
    "stopping"
}

async fn stop_and_never_answer(Extension(network): Extension<Arc<Network>>) {
    network.stopping.cancel();
    std::future::pending().await
}

/// Asks for `path`, waits for the network's tasks as a node does, and returns what had been sent
/// by then: the process may exit at that moment.
async fn sent_before_exit(path: &str) -> String {
    let routes = Router::new()
        .route("/answer", get(stop_then_answer))
        .route("/never", get(stop_and_never_answer));
    let TestListener { network, address } = &TestListener::serve(10, routes);

    let mut socket = TcpStream::connect(address).await.unwrap();
    socket
        .write_all(format!("GET {path} HTTP/1.1\r\nhost: test\r\n\r\n").as_bytes())
        .await
        .unwrap();
    network.tasks.close();
    timeout(PATIENCE, network.tasks.wait()).await.expect("the tasks end");

    // A blocking read gives this thread's runtime no further turn.
    let socket = socket.into_std().unwrap();
    socket.set_nonblocking(false).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    std::io::read_to_string(socket).expect("the connection has been closed")
}

#[tokio::test]
async fn a_request_in_progress_is_answered() {
    let answer = sent_before_exit("/answer").await;
    assert!(answer.starts_with("HTTP/1.1 200 OK") && answer.ends_with("stopping"), "{answer:?}");
    // With keep-alive, the stop would wait for its time limit.
    assert!(answer.contains("connection: close"), "{answer:?}");
}

#[tokio::test]
async fn a_request_that_never_ends_is_dropped() {
    assert_eq!(sent_before_exit("/never").await, "");
}
