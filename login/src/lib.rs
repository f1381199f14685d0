//! Login tokens for a game whose accounts are with a service of its own.
//!
//! The service has an [`Issuer`], and gives a player a token for one server. The player joins with
//! it, and the server's [`Verifier`] checks it without calling back. A token is a JSON Web Token that is
//! signed with Ed25519, so a service in any language can issue one.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//!
//! use netrole_login::{Issuer, TokenError, Verifier};
//!
//! let issuer = Issuer::generate()?;
//! let mut verifier = Verifier::new(&issuer.public_key(), "eu-1", SystemTime::now())?;
//!
//! let token = issuer.issue("account-7", "eu-1", SystemTime::now(), Duration::from_secs(60))?;
//! assert_eq!(verifier.verify(&token, SystemTime::now())?.account, "account-7");
//! assert_eq!(verifier.verify(&token, SystemTime::now()), Err(TokenError::Used));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod claims;
mod issuer;
mod verifier;

pub use claims::{KeyError, Login, MAX_LIFETIME, MAX_TOKEN_BYTES, TokenError};
pub use issuer::Issuer;
pub use verifier::Verifier;
