//! What a token says, and what can be wrong with a token or a key.

use std::time::{Duration, SystemTime};

/// The longest that a token may last. A server remembers each for that long.
pub const MAX_LIFETIME: Duration = Duration::from_secs(3600);
/// A longer token is refused unread.
pub const MAX_TOKEN_BYTES: usize = 8192;

/// The names are those of RFC 7519, and times are seconds since 1970.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Claims {
    pub(crate) sub: String,
    pub(crate) aud: Audience,
    pub(crate) iat: u64,
    pub(crate) exp: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) nbf: Option<u64>,
    pub(crate) jti: String,
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub(crate) data: serde_json::Value,
}

/// Some libraries always write a list. With several servers in it, a token could be used on each.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(untagged)]
pub(crate) enum Audience {
    Plain(String),
    Listed([String; 1]),
}

pub(crate) fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

/// A key's text without what an editor may have put around it.
pub(crate) fn trimmed(pem: &str) -> &str {
    pem.trim_start_matches('\u{feff}').trim()
}

/// Who a valid token says its bearer is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Login {
    /// The service's key for the player.
    pub account: String,
    /// What was given to [`Issuer::issue_with`](crate::Issuer::issue_with), or null.
    pub data: serde_json::Value,
}

/// Why a token is refused, or cannot be issued. Its text quotes nothing of the token, and suits a player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// It is no JSON Web Token, or lacks a claim.
    #[error("the login token is missing or malformed")]
    Malformed,
    /// It is over [`MAX_TOKEN_BYTES`].
    #[error("the login token is over {MAX_TOKEN_BYTES} bytes")]
    TooLarge,
    /// No trusted key has signed it.
    #[error("the login token is not signed by this game's account service")]
    Forged,
    /// It is for another server.
    #[error("the login token is for another server")]
    OtherServer,
    /// It was issued before the verifier was made, so an earlier server may have seen it.
    #[error("the login token is from before the server started; log in again")]
    BeforeStart,
    /// Its time is up.
    #[error("the login token has expired; log in again")]
    Expired,
    /// It was issued more than half a minute in the future.
    #[error("the login token is from the future; a server's clock is wrong")]
    NotYetValid,
    /// It would last longer than [`MAX_LIFETIME`].
    #[error("the login token lasts for over an hour")]
    LastsTooLong,
    /// It has been verified before.
    #[error("the login token has been used; log in again")]
    Used,
    /// The system gave no random numbers for its id.
    #[error("the login token cannot be issued, for want of random numbers")]
    NoRandomness,
}

/// Why there is no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The text is something else.
    #[error(
        "it is not an Ed25519 private key in PEM, as `openssl genpkey -algorithm ed25519` writes"
    )]
    NotAPrivateKey,
    /// The text is something else.
    #[error("it is not an Ed25519 public key in PEM, as `openssl pkey -pubout` writes")]
    NotAPublicKey,
    /// The system gave no random numbers.
    #[error("a key cannot be made, for want of random numbers")]
    NoRandomness,
}
