//! Stands for an engine that re-exports netrole.

pub use net as replication;

/// Declares an actor for a game that knows only the engine.
#[macro_export]
macro_rules! counter {
    ($name:ident) => {
        #[derive($crate::replication::Actor, Default)]
        #[actor(crate = $crate::replication)]
        struct $name {
            #[replicate]
            count: u32,
        }

        #[$crate::replication::methods(crate = $crate::replication)]
        impl $name {
            #[$crate::replication::rpc(server, reliable)]
            fn add(&mut self, _cx: &mut $crate::replication::Cx<Self>, amount: u32) {
                self.count += amount;
            }
        }
    };
}
