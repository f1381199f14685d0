//! Values that the game keeps in a world by their type: resources and events.

use std::any::TypeId;
use std::collections::VecDeque;

use foldhash::HashMap;

use crate::schema::Erased;

/// Per type. Beyond it the oldest are dropped.
const MAX_QUEUED_EVENTS: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Resources(HashMap<TypeId, Box<Erased>>);

impl Resources {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, resource: T) -> Option<T> {
        self.0.insert(TypeId::of::<T>(), Box::new(resource))?.downcast().ok().map(|old| *old)
    }

    pub(crate) fn remove<T: 'static>(&mut self) -> Option<Box<T>> {
        self.0.remove(&TypeId::of::<T>())?.downcast().ok()
    }

    /// Undoes [`Self::remove`].
    pub(crate) fn put_back<T: Send + Sync + 'static>(&mut self, resource: Box<T>) {
        self.0.insert(TypeId::of::<T>(), resource);
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    pub(crate) fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.0.get_mut(&TypeId::of::<T>())?.downcast_mut()
    }
}

struct Queue<E> {
    events: VecDeque<E>,
    has_overflowed: bool,
}

#[derive(Default)]
pub(crate) struct Events(Resources);

impl Events {
    /// Returns whether this is the first event of its type to push an old one out.
    pub(super) fn push<E: Send + Sync + 'static>(&mut self, event: E) -> bool {
        let Some(queue) = self.0.get_mut::<Queue<E>>() else {
            self.0.insert(Queue { events: VecDeque::from([event]), has_overflowed: false });
            return false;
        };
        queue.events.push_back(event);
        queue.events.len() > MAX_QUEUED_EVENTS
            && queue.events.pop_front().is_some()
            && !std::mem::replace(&mut queue.has_overflowed, true)
    }

    pub(crate) fn clear(&mut self) {
        self.0.0.clear();
    }

    pub(crate) fn take<E: 'static>(&mut self) -> VecDeque<E> {
        self.0
            .get_mut::<Queue<E>>()
            .map(|queue| std::mem::take(&mut queue.events))
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_drops_its_oldest_events_says_so_once_and_spares_other_types() {
        let mut events = Events::default();
        events.push("other");
        let overflows: Vec<_> =
            (0..MAX_QUEUED_EVENTS + 2).filter(|event| events.push(*event)).collect();
        assert_eq!(overflows, [MAX_QUEUED_EVENTS]);
        assert_eq!(events.take::<usize>().front(), Some(&2));
        assert_eq!(events.take::<&str>(), ["other"]);
    }
}
