//! How a browser knows that it has reached the right server.

use std::str::FromStr;

use crate::Error;

/// Which certificates WebTransport accepts.
///
/// ```
/// # let from_the_server = "ab".repeat(32);
/// let trust = netrole_web::Trust::Pinned(from_the_server.parse()?);
/// # Ok::<(), netrole_web::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Any of these, whatever its name. It must last 14 days at most, as those of the listener's
    /// `self_sign_for_browsers` do.
    Pinned(Fingerprints),
    /// One for the host's name, from an authority that the browser trusts.
    SystemRoots,
}

/// The SHA-256 hashes of one or more certificates, in hexadecimal and with commas between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprints(Vec<[u8; 32]>);

impl Fingerprints {
    pub(crate) fn hashes(&self) -> &[[u8; 32]] {
        &self.0
    }
}

impl FromStr for Fingerprints {
    type Err = Error;

    fn from_str(list: &str) -> Result<Self, Error> {
        // Colons are how OpenSSL prints one.
        let parse = |text: &str| {
            hex::FromHex::from_hex(text.trim().replace(':', ""))
                .map_err(|_| Error::Fingerprint(text.to_owned()))
        };
        list.split(',').map(parse).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_whole_or_not_at_all() {
        let (plain, with_colons) = ("0a".repeat(32), ["FF"; 32].join(":"));
        let both: Fingerprints = format!("{plain}, {with_colons}\n").parse().unwrap();
        assert_eq!(both.hashes(), [[10; 32], [255; 32]]);
        for bad in ["", &plain[2..], &format!("{plain},"), &format!("é{}", &plain[2..])] {
            assert!(matches!(bad.parse::<Fingerprints>(), Err(Error::Fingerprint(_))), "{bad}");
        }
    }
}
