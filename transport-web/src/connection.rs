//! The game's end of a connection, and what the two transports do alike.
//!
//! JavaScript's objects stay in tasks of the browser's own loop, and the game reaches those only
//! through queues. So a connection is `Send`, like that of any other driver.

use std::time::Duration;

use futures_lite::FutureExt;
use netrole::transport::{Connection, Mailbox, QueuedConnection};
use netrole::{Cause, Disconnect};
use wasm_bindgen::JsCast;
use web_sys::PageTransitionEvent;
use web_time::Instant;

use crate::js::{self, Subscription};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the server gets to read the reason and close.
const FAREWELL_TIME: Duration = Duration::from_secs(1);
pub(crate) const MAX_MESSAGE_BYTES: usize = 2048;

/// A browser's end of a connection, for [`netrole::Client::new`]. Closing the page leaves the game.
#[derive(Debug)]
pub struct WebConnection(QueuedConnection);

impl WebConnection {
    pub(crate) fn new(max_packet_size: usize) -> (Self, Mailbox) {
        let start = Instant::now();
        let queues = QueuedConnection::new(max_packet_size, move || start.elapsed());
        let mailbox = queues.mailbox();
        (Self(queues), mailbox)
    }
}

impl Connection for WebConnection {
    netrole::__forward_connection!(all self => self.0);
}

/// A browser does not tell a page why a handshake failed, so a bad certificate looks like this too.
pub(crate) fn unreachable(message: impl Into<String>) -> Disconnect {
    Disconnect::new(Cause::Unreachable, message)
}

pub(crate) fn oversized() -> Disconnect {
    Disconnect::new(Cause::Malformed, "a message is over the size limit")
}

/// A reason travels as text, which its bytes are: a cause is below 128.
pub(crate) fn as_text(reason: &Disconnect) -> String {
    String::from_utf8_lossy(&reason.to_bytes()).into_owned()
}

/// Fails if the handshake does, takes too long, or is no longer wanted.
pub(crate) async fn await_handshake(
    transport: &str,
    mailbox: &Mailbox,
    handshake: impl Future<Output = Result<(), Disconnect>>,
) -> Result<(), Disconnect> {
    let timeout = async {
        js::sleep(HANDSHAKE_TIMEOUT).await;
        Err(unreachable(format!("{transport} had no answer in {HANDSHAKE_TIMEOUT:?}")))
    };
    async { Err(mailbox.ended().await) }.or(handshake).or(timeout).await
}

/// Completes when a connection that has ended has had its time to say so.
pub(crate) async fn farewell_deadline(mailbox: &Mailbox) -> Disconnect {
    let reason = mailbox.ended().await;
    js::sleep(FAREWELL_TIME).await;
    reason
}

/// A page that is closing runs no more tasks, so `leave` must tell the server at once. Or that would
/// keep the player's place for its `resume_grace`.
pub(crate) fn on_page_closing(leave: impl Fn(&Disconnect) + 'static) -> Subscription {
    Subscription::new(
        js_sys::global().unchecked_ref(),
        "pagehide",
        move |event: PageTransitionEvent| {
            // A page that the browser keeps for its back button may yet resume.
            if !event.persisted() {
                leave(&Disconnect::new(Cause::Left, "the page was closed"));
            }
        },
    )
}
