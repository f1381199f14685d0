//! A connection made of queues, for drivers that do their IO on another thread or in other tasks.

mod connection;
mod mailbox;

pub use connection::QueuedConnection;
pub use mailbox::Mailbox;
