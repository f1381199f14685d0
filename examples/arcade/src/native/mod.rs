//! The games outside a browser: the command line, the server and the window.

mod command;
mod dial;
mod host;
mod metrics;
mod replay;
mod saves;
mod signals;
mod site;
mod window;

pub use command::run;
pub use host::Host;
pub use site::{Ports, Site};
