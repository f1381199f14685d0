//! The account service's half.

use std::fmt::{self, Debug};
use std::time::{Duration, SystemTime};

use ed25519_dalek::SigningKey;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, EncodePublicKey};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use crate::claims::{Audience, Claims, seconds, trimmed};
use crate::{KeyError, MAX_LIFETIME, MAX_TOKEN_BYTES, TokenError};

const ENCODABLE: &str = "every Ed25519 key can be encoded";

/// Signs tokens. It holds the private key, which no game server needs. The [crate](crate) has an example.
pub struct Issuer(SigningKey);

impl Issuer {
    /// One with a new key.
    ///
    /// # Errors
    ///
    /// If the system has no random numbers.
    pub fn generate() -> Result<Self, KeyError> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|_| KeyError::NoRandomness)?;
        Ok(Self(SigningKey::from_bytes(&secret)))
    }

    /// One with the key that [`Self::private_key`] or `openssl genpkey -algorithm ed25519` wrote.
    ///
    /// # Errors
    ///
    /// If the text is something else.
    pub fn new(private_key: &str) -> Result<Self, KeyError> {
        SigningKey::from_pkcs8_pem(trimmed(private_key))
            .map(Self)
            .map_err(|_| KeyError::NotAPrivateKey)
    }

    /// As PEM. Whoever has it can log in as anybody.
    pub fn private_key(&self) -> String {
        self.0.to_pkcs8_pem(LineEnding::LF).expect(ENCODABLE).to_string()
    }

    /// As PEM, for each server's [`Verifier`](crate::Verifier).
    pub fn public_key(&self) -> String {
        self.0.verifying_key().to_public_key_pem(LineEnding::LF).expect(ENCODABLE)
    }

    /// A token with which `account` can join the server called `server` once, within `lifetime` from `now`.
    ///
    /// # Errors
    ///
    /// If the lifetime is over an hour, the token would be too large, or the system has no random numbers.
    pub fn issue(
        &self,
        account: &str,
        server: &str,
        now: SystemTime,
        lifetime: Duration,
    ) -> Result<String, TokenError> {
        self.issue_with(account, server, now, lifetime, serde_json::Value::Null)
    }

    /// [`Self::issue`], with `data` such as a name or rights. The player can read it, and cannot change it.
    ///
    /// # Errors
    ///
    /// As for [`Self::issue`].
    pub fn issue_with(
        &self,
        account: &str,
        server: &str,
        now: SystemTime,
        lifetime: Duration,
        data: serde_json::Value,
    ) -> Result<String, TokenError> {
        if lifetime > MAX_LIFETIME {
            return Err(TokenError::LastsTooLong);
        }
        let mut id = [0; 16];
        getrandom::fill(&mut id).map_err(|_| TokenError::NoRandomness)?;
        let claims = Claims {
            sub: account.to_owned(),
            aud: Audience::Plain(server.to_owned()),
            iat: seconds(now),
            exp: seconds(now) + lifetime.as_secs(),
            nbf: None,
            jti: format!("{:032x}", u128::from_le_bytes(id)),
            data,
        };
        let key = EncodingKey::from_ed_der(self.0.to_pkcs8_der().expect(ENCODABLE).as_bytes());
        let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key);
        let token = token.map_err(|_| TokenError::Malformed)?;
        if token.len() > MAX_TOKEN_BYTES { Err(TokenError::TooLarge) } else { Ok(token) }
    }
}

impl Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issuer").finish_non_exhaustive()
    }
}
