//! Answers a connection's `Hello`.

use thinwire_identity::{LoginError, TokenKind};
use thinwire_native::wire::{
    Accepted, Capabilities, ClientMessage, CloseCode, Closing, Login, Op, Refusal, RefusalCode,
    ServerMessage, UserInfo,
};
use thinwire_net::{ClientAddress, Connection};
use thinwire_rooms::User;

use super::NativeService;

/// A client whose `Hello` was accepted.
pub struct LoggedIn {
    pub user: User,
    pub capabilities: Capabilities,
    /// Why its token was refused, if it was let in only to resume. Then `user` is a mere claim,
    /// until a room has checked it against a seat's key.
    unverified: Option<LoginError>,
}

impl LoggedIn {
    /// Closes an unverified client that asks for anything but its seat.
    pub fn check_request(&self, op: &Op) -> Result<(), Closing> {
        match &self.unverified {
            Some(refusal) if !matches!(op, Op::Resume(_)) => {
                Err(Closing::new(CloseCode::Login, refusal))
            }
            _ => Ok(()),
        }
    }

    /// Keeps an unverified client from learning which codes are in use.
    pub fn conceal(&self, refusal: Refusal) -> Refusal {
        match refusal.code {
            RefusalCode::NoRoom | RefusalCode::NoSeat if self.unverified.is_some() => {
                Refusal::new(RefusalCode::NoSeat, "the seat is no longer held")
            }
            _ => refusal,
        }
    }

    /// Identifies an unverified client, now that its seat's key has proved who it is. The ban check
    /// is repeated, since a ban after `Hello` could not find an unidentified connection.
    pub async fn handle_seated(
        &self,
        service: &NativeService,
        connection: &Connection,
    ) -> Result<(), Closing> {
        if self.unverified.is_some() {
            connection.identify(&self.user);
            service.identity.check_ban(&self.user.id).await.map_err(closing)?;
        }
        Ok(())
    }
}

pub async fn log_in(
    service: &NativeService,
    connection: &mut Connection,
    hello: &[u8],
) -> Result<LoggedIn, Closing> {
    let ClientMessage::Hello { login, name, resuming, capabilities } =
        ClientMessage::decode(hello)?
    else {
        return Err(Closing::new(CloseCode::Malformed, "the first message must be Hello"));
    };
    let refuse = |error| {
        service.identity.log_refusal(&error);
        closing(error)
    };
    let admitted = admit(service, &login, &name, connection.address).await;
    let (token, user, unverified) = match (admitted, login) {
        (Ok((token, user)), _) => {
            connection.identify(&user);
            (token, user, None)
        }
        (Err(refusal), Login::Token { token }) if resuming => {
            let user = service.identity.admit_unverified(&token, refusal.clone(), service.access);
            let user = user.await.map_err(refuse)?;
            (token, user, Some(refusal))
        }
        (Err(refusal), _) => return Err(refuse(refusal)),
    };
    let info = UserInfo { id: user.id.clone(), name: user.name.clone() };
    let accepted = ServerMessage::Accepted(Accepted { token, user: info });
    connection.writer.send(accepted.to_message(), None);
    Ok(LoggedIn { user, capabilities, unverified })
}

async fn admit(
    service: &NativeService,
    login: &Login,
    name: &str,
    address: ClientAddress,
) -> Result<(String, User), LoginError> {
    let identity = &service.identity;
    let (token, principal) = match login {
        Login::Token { token } => identity.redeem(token, name).await?,
        Login::Account { account, password } => {
            let holder = identity.accounts.log_in(account, password, address).await?.principal();
            (identity.tokens.sign(&holder, TokenKind::Access), holder)
        }
        Login::Guest { guest } => {
            let guest = identity.guest(guest, address)?;
            (identity.tokens.sign_guest(&guest), guest)
        }
    };
    Ok((token, identity.admit(principal, service.access).await?))
}

fn closing(error: LoginError) -> Closing {
    match error {
        LoginError::Banned { .. } => Closing::new(CloseCode::Banned, error),
        _ if error.is_transient() => Closing::new(CloseCode::Restart, error),
        _ => Closing::new(CloseCode::Login, error),
    }
}
