//! Answers a connection's `Hello`.

use thinwire_identity::{LoginError, Principal, TokenKind};
use thinwire_native::wire::{
    Accepted, Capabilities, ClientMessage, CloseCode, Closing, Login, ServerMessage, UserInfo,
};
use thinwire_net::{ClientAddress, Connection};
use thinwire_rooms::User;

use super::NativeService;

pub async fn log_in(
    service: &NativeService,
    connection: &mut Connection,
    hello: &[u8],
) -> Result<(User, Capabilities), Closing> {
    let ClientMessage::Hello { login, capabilities } = ClientMessage::decode(hello)? else {
        return Err(Closing::new(CloseCode::Malformed, "the first message must be Hello"));
    };
    let admitted = admit(service, login, connection.address).await;
    let (token, user) = admitted.map_err(|error| match error {
        LoginError::Banned(_) => Closing::new(CloseCode::Banned, error),
        _ if error.is_transient() => Closing::new(CloseCode::Restart, error),
        _ => Closing::new(CloseCode::Login, error),
    })?;
    connection.identify(&user);
    let info = UserInfo { id: user.id.clone(), name: user.name.clone() };
    let accepted = ServerMessage::Accepted(Accepted { token, user: info });
    connection.writer.send(accepted.to_message(), None);
    Ok((user, capabilities))
}

/// A token is handed back as it came, so that using one never makes it last longer.
async fn admit(
    service: &NativeService,
    login: Login,
    address: ClientAddress,
) -> Result<(String, User), LoginError> {
    let identity = &service.identity;
    let signed = |who: Principal| (identity.tokens.sign(&who, TokenKind::Access), who);
    let (token, principal) = match login {
        Login::Token { token } => {
            (token.clone(), identity.tokens.verify(&token, TokenKind::Access)?)
        }
        Login::Account { account, password } => {
            signed(identity.accounts.log_in(&account, &password, address).await?.principal())
        }
        Login::Guest { guest } => signed(identity.guest(&guest, address)?),
    };
    Ok((token, identity.admit(principal, service.access).await?))
}
