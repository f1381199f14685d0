//! What game code sees of a world.
//!
//! `Server`, `Client` and the contexts have many methods in common. Macros declare those, so that
//! they are inherent and appear on each type's page of the documentation.

mod access;
mod authority;
mod context;

pub use access::Scene;
pub use authority::Authority;
pub use context::{AnyActor, Cx};

pub(crate) use access::{read_access, write_access};
pub(crate) use authority::{
    accounts_access, audience_access, authority_access, levels_access, links_access, sending_access,
};
