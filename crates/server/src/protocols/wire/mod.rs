//! How each protocol's requests and answers travel to a room on another node.
//!
//! See [`thinwire_cluster::wire`] before changing anything here. As there, each `…Def` is a serde
//! remote derive, which fixes the encoding of a type that knows nothing of serde.

/// Defines `WireRequest` and `WireAnswer`, for a room whose answer is `Result<(), $error>`.
macro_rules! wire_types {
    ($request:ty as $request_def:literal, $error:ty as $error_def:literal) => {
        #[derive(Serialize, Deserialize)]
        pub struct WireRequest(#[serde(with = $request_def)] $request);

        #[derive(Serialize, Deserialize)]
        pub enum WireAnswer {
            Accepted,
            Refused(#[serde(with = $error_def)] $error),
        }

        impl From<$request> for WireRequest {
            fn from(request: $request) -> Self {
                Self(request)
            }
        }

        impl From<WireRequest> for $request {
            fn from(WireRequest(request): WireRequest) -> Self {
                request
            }
        }

        impl From<Result<(), $error>> for WireAnswer {
            fn from(answer: Result<(), $error>) -> Self {
                answer.map_or_else(Self::Refused, |()| Self::Accepted)
            }
        }

        impl From<WireAnswer> for Result<(), $error> {
            fn from(answer: WireAnswer) -> Self {
                match answer {
                    WireAnswer::Accepted => Ok(()),
                    WireAnswer::Refused(error) => Err(error),
                }
            }
        }
    };
}

pub mod native;
pub mod noita;
pub mod okayworld;
#[cfg(test)]
mod tests;
