//! A game server's half.

use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::time::SystemTime;

use ed25519_dalek::VerifyingKey;
use ed25519_dalek::pkcs8::DecodePublicKey;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use crate::claims::{Audience, Claims, seconds, trimmed};
use crate::{KeyError, Login, MAX_LIFETIME, MAX_TOKEN_BYTES, TokenError};

/// In seconds: how far the service's clock may be ahead of the server's.
const MAX_CLOCK_LEAD: u64 = 30;

/// Checks tokens for one server, and remembers those that it has passed. The [crate](crate) has an example.
pub struct Verifier {
    keys: Vec<DecodingKey>,
    server: String,
    /// An earlier process may have passed a token from before this second.
    started: u64,
    /// The expiry and the id of each token that has passed and could pass again.
    used: BTreeSet<(u64, String)>,
    /// The latest expiry that is no longer in `used`. It counts even if the clock is put back.
    forgotten: u64,
}

impl Verifier {
    /// For the server called `server`, a name that no other has. It refuses tokens that were issued before `now`,
    /// since it cannot know whether they were used before a restart.
    ///
    /// # Errors
    ///
    /// If `public_key` is not an Ed25519 public key in PEM.
    pub fn new(public_key: &str, server: &str, now: SystemTime) -> Result<Self, KeyError> {
        let (server, started) = (server.to_owned(), seconds(now));
        let mut verifier =
            Self { keys: Vec::new(), server, started, used: BTreeSet::new(), forgotten: 0 };
        verifier.add_key(public_key).map(|()| verifier)
    }

    /// Trusts one more key, for the time in which the service changes its own.
    ///
    /// # Errors
    ///
    /// If it is not an Ed25519 public key in PEM.
    pub fn add_key(&mut self, public_key: &str) -> Result<(), KeyError> {
        let key = VerifyingKey::from_public_key_pem(trimmed(public_key))
            .map_err(|_| KeyError::NotAPublicKey)?;
        // Whatever its name says, this takes the key's 32 bytes.
        self.keys.push(DecodingKey::from_ed_der(key.as_bytes()));
        Ok(())
    }

    /// Says who the bearer of a token is, and uses the token up.
    ///
    /// # Errors
    ///
    /// If it is malformed, forged, for another server, out of its time or used.
    pub fn verify(&mut self, token: &str, now: SystemTime) -> Result<Login, TokenError> {
        let Claims { sub, aud, iat, exp, nbf, jti, data } = self.signed_claims(token)?;
        let (now, Audience::Plain(server) | Audience::Listed([server])) = (seconds(now), aud);
        while self.used.first().is_some_and(|(expiry, _)| *expiry <= now) {
            self.forgotten = self.used.pop_first().map_or(self.forgotten, |(expiry, _)| expiry);
        }
        if server != self.server {
            Err(TokenError::OtherServer)
        } else if exp <= now.max(self.forgotten) {
            Err(TokenError::Expired)
        } else if iat < self.started {
            Err(TokenError::BeforeStart)
        } else if iat.max(nbf.unwrap_or(0)) > now + MAX_CLOCK_LEAD {
            Err(TokenError::NotYetValid)
        } else if exp.saturating_sub(iat) > MAX_LIFETIME.as_secs() {
            Err(TokenError::LastsTooLong)
        } else if !self.used.insert((exp, jti)) {
            Err(TokenError::Used)
        } else {
            Ok(Login { account: sub, data })
        }
    }

    fn signed_claims(&self, token: &str) -> Result<Claims, TokenError> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(TokenError::TooLarge);
        }
        // The library would go by the system's clock, and take a list of several servers.
        let mut validation = Validation::new(Algorithm::EdDSA);
        (validation.validate_exp, validation.validate_aud) = (false, false);
        for key in &self.keys {
            match jsonwebtoken::decode(token.trim(), key, &validation)
                .map_err(|error| error.into_kind())
            {
                Ok(decoded) => return Ok(decoded.claims),
                Err(ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm) => {}
                Err(_) => return Err(TokenError::Malformed),
            }
        }
        Err(TokenError::Forged)
    }
}

impl Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("server", &self.server).finish_non_exhaustive()
    }
}
