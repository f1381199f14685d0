//! A server's certificate and key.

use std::fmt::{self, Debug};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::{Error, Fingerprint};

/// What a server proves itself with. `Debug` shows only its fingerprint.
#[derive(Clone)]
pub struct Identity(pub(super) Arc<CertifiedKey>);

/// PEM as editors and consoles save it: perhaps UTF-16, with byte order marks, or indented.
fn tidy(pem: &[u8]) -> String {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match pem {
        [0xff, 0xfe, ..] => wide(pem, u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(pem, u16::from_be_bytes),
        _ => String::from_utf8_lossy(pem).into_owned(),
    };
    // Files without a last line break run into one another when they are joined.
    let text = text.replace('\u{feff}', "").replace("-----BEGIN", "\n-----BEGIN");
    text.split(['\r', '\n']).flat_map(|line| [line.trim(), "\n"]).collect()
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|error| Error::File(path.to_owned(), error))
}

/// A new certificate and its key, as one PEM text. Without dates, it lasts for millennia.
fn generate(dates: Option<Range<SystemTime>>) -> Result<String, Error> {
    // P-256 signs several times faster than P-384, and browsers can pin it.
    let key =
        rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(Error::certificate)?;
    let mut params =
        rcgen::CertificateParams::new(["localhost".to_owned()]).map_err(Error::certificate)?;
    if let Some(dates) = dates {
        let epoch = rcgen::date_time_ymd(1970, 1, 1);
        let date = |time: SystemTime| epoch + time.duration_since(UNIX_EPOCH).unwrap_or_default();
        (params.not_before, params.not_after) = (date(dates.start), date(dates.end));
    }
    Ok(params.self_signed(&key).map_err(Error::certificate)?.pem() + &key.serialize_pem())
}

/// Never replaces a file, and leaves none that is half written.
fn write_private(path: &Path, text: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes())
        .and_then(|()| file.sync_all())
        .inspect_err(|_| _ = fs::remove_file(path))
}

impl Identity {
    /// A new self-signed identity, which clients must pin.
    ///
    /// # Errors
    ///
    /// If the system gives no random numbers.
    pub fn self_signed() -> Result<Self, Error> {
        let pem = generate(None)?;
        Self::from_pem(pem.as_bytes(), pem.as_bytes())
    }

    #[cfg(feature = "webtransport")]
    pub(super) fn valid_during(dates: Range<SystemTime>) -> Result<Self, Error> {
        let pem = generate(Some(dates))?;
        Self::from_pem(pem.as_bytes(), pem.as_bytes())
    }

    /// An identity from a certificate chain, the server's own first, and its private key. One text
    /// that has both may be given twice.
    ///
    /// # Errors
    ///
    /// If either is missing or malformed, or the key is encrypted or is not the certificate's.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Error> {
        let (chain, key) = (tidy(chain), tidy(key));
        let chain: Vec<_> = CertificateDer::pem_slice_iter(chain.as_bytes())
            .collect::<Result<_, _>>()
            .map_err(Error::certificate)?;
        if chain.is_empty() {
            return Err(Error::certificate("there is no PEM certificate"));
        }
        if key.contains("ENCRYPTED PRIVATE KEY") || key.contains(",ENCRYPTED") {
            return Err(Error::certificate(
                "its key is encrypted; `openssl pkey` writes it without the password",
            ));
        }
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|error| match error {
            rustls::pki_types::pem::Error::NoItemsFound => {
                Error::certificate("there is no PEM private key")
            }
            error => Error::certificate(format!("its key: {error}")),
        })?;
        match CertifiedKey::from_der(chain, key, &super::provider()) {
            Ok(certified) => Ok(Self(Arc::new(certified))),
            Err(rustls::Error::InconsistentKeys(_)) => {
                Err(Error::certificate("the key is not that of the first certificate"))
            }
            Err(error) => Err(Error::certificate(error)),
        }
    }

    /// [`Self::from_pem`], with two files or one file twice.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or for what `from_pem` refuses.
    pub fn load(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, Error> {
        let chain = chain.as_ref();
        Self::from_pem(&read(chain)?, &read(key.as_ref())?).map_err(|error| {
            Error::File(chain.to_owned(), io::Error::new(io::ErrorKind::InvalidData, error))
        })
    }

    /// The identity in a PEM file that has both the chain and the key. If there is no such file, a
    /// self-signed one is written there, so that a server keeps its fingerprint over restarts.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or written, or holds something else. It is never overwritten.
    pub fn load_or_create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file_error = |error| Error::File(path.to_owned(), error);
        if !path.try_exists().map_err(file_error)? {
            write_private(path, &generate(None)?).map_err(file_error)?;
        }
        Self::load(path, path)
    }

    /// What clients give to [`Trust::Pinned`](crate::Trust::Pinned).
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.0.cert[0])
    }
}

impl Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Identity").field(&self.fingerprint()).finish()
    }
}
