//! The short name of one certificate.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use crate::Error;

/// The SHA-256 hash of a certificate. It is written as 64 hexadecimal digits, and may be read with
/// colons between them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(crate) fn of(certificate: &[u8]) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, certificate);
        Self(std::array::from_fn(|index| digest.as_ref()[index]))
    }
}

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits: Option<Vec<_>> =
            text.trim().chars().filter(|c| *c != ':').map(|c| c.to_digit(16)).collect();
        let digits = digits
            .filter(|digits| digits.len() == 64)
            .ok_or_else(|| Error::Fingerprint(text.to_owned()))?;
        Ok(Self(std::array::from_fn(|index| {
            (digits[2 * index] << 4 | digits[2 * index + 1]) as u8
        })))
    }
}

impl Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
