//! The handles that have changed in this send, for all clients in one small table. Marking a change
//! then touches one word for each watcher, and nothing of the clients' own states.

use super::clients::Clients;
use crate::interest::Watcher;
use crate::replication::list::locate;

#[derive(Default)]
pub(super) struct Marks {
    /// By client, where its blocks start. It is empty while nothing can be marked.
    starts: Vec<usize>,
    /// By block: the changes that leave the fields of views alone, and those that move them.
    changed: Vec<u64>,
    moved: Vec<u64>,
}

impl Marks {
    /// No handle may be opened between this and [`Self::deliver`].
    pub(super) fn make_room(&mut self, clients: &Clients) {
        let mut blocks = 0;
        for client in clients.iter() {
            self.starts.resize(usize::from(client.index) + 1, blocks);
            blocks += client.handles.count_blocks();
        }
        self.changed.resize(blocks, 0);
        self.moved.resize(blocks, 0);
    }

    #[inline]
    pub(super) fn mark(&mut self, watchers: &[Watcher], has_moved: bool) {
        let (starts, words) =
            (&self.starts[..], if has_moved { &mut self.moved[..] } else { &mut self.changed[..] });
        for watcher in watchers {
            let (block, bit) = locate(watcher.handle);
            words[starts[usize::from(watcher.index)] + block] |= bit;
        }
    }

    pub(super) fn unmark(&mut self, watcher: Watcher) {
        let (block, bit) = locate(watcher.handle);
        let place = self.starts[usize::from(watcher.index)] + block;
        self.changed[place] &= !bit;
        self.moved[place] &= !bit;
    }

    /// Moves the marks into the clients' own tables.
    pub(super) fn deliver(&mut self, clients: &mut Clients) {
        for client in clients.iter_mut() {
            let Some(&start) = self.starts.get(usize::from(client.index)) else { break };
            let words = self.changed[start..].iter_mut().zip(&mut self.moved[start..]);
            for (block, (changed, moved)) in words.take(client.handles.count_blocks()).enumerate() {
                let (changed, moved) = (std::mem::take(changed), std::mem::take(moved));
                client.pending.queue_block(block, changed | moved);
                if moved != 0 {
                    let sent = moved & !client.pending.unsent().block(block);
                    client.motion.note_moved(block, sent, true);
                }
            }
        }
        self.starts.clear();
    }
}
