//! One client's way to the server, and the connections that it has made over it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Link;
use super::pipe::{End, Pipe};
use crate::sync::lock;

pub(super) struct Line {
    pub(super) down: Arc<Mutex<Pipe>>,
    pub(super) up: Arc<Mutex<Pipe>>,
    /// Those of earlier connections, while an end still has them.
    retired: Vec<Arc<Mutex<Pipe>>>,
    /// The server's ends of connections that it has not heard of.
    unheard: Vec<End>,
    has_dialled: bool,
}

impl Line {
    pub(super) fn new(link: Link, now: Duration, seed: u64, number: u64) -> Self {
        let [down, up] = [2 * number, 2 * number + 1]
            .map(|number| Arc::new(Mutex::new(Pipe::new(link.clone(), now, seed, number))));
        Self { down, up, retired: Vec::new(), unheard: Vec::new(), has_dialled: false }
    }

    /// The server's end of the newest connection.
    pub(super) fn server_end(&self) -> End {
        End { inbound: Arc::clone(&self.up), outbound: Arc::clone(&self.down) }
    }

    /// Returns the client's end.
    pub(super) fn dial(&mut self) -> End {
        if std::mem::replace(&mut self.has_dialled, true) {
            for pipe in [&mut self.down, &mut self.up] {
                let next = Arc::new(Mutex::new(lock(pipe).successor()));
                self.retired.push(std::mem::replace(pipe, next));
            }
            self.unheard.push(self.server_end());
        }
        End { inbound: Arc::clone(&self.down), outbound: Arc::clone(&self.up) }
    }

    /// Returns the server's ends of the new connections whose first packet has arrived.
    pub(super) fn advance(&mut self, now: Duration) -> Vec<End> {
        self.retired.retain(|pipe| Arc::strong_count(pipe) > 1);
        [&self.down, &self.up]
            .into_iter()
            .chain(&self.retired)
            .for_each(|pipe| lock(pipe).now = now);
        self.unheard.retain(|end| !lock(&end.inbound).is_abandoned());
        self.unheard.extract_if(.., |end| lock(&end.inbound).has_arrivals()).collect()
    }
}
