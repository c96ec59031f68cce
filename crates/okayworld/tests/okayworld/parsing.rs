//! What the parser takes, and what it refuses.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use thinwire_okayworld::{
    AccountAction, ClientMessage, Credentials, ParseError, Password, PlayMessage, parse,
};

fn one(message: impl ToString) -> Result<ClientMessage, ParseError> {
    parse(message.to_string().as_bytes()).map(|mut messages| messages.remove(0))
}

fn sign_up(user: &str, password: &str, config: &str) -> Result<ClientMessage, ParseError> {
    one(json!({ "k": "selfServeCreateUser", "u": user, "p": password, "d": config }))
}

#[test]
fn every_request_about_an_account_is_read_and_its_password_hidden() {
    let shutdown = |clean, reason: &str| AccountAction::Shutdown { clean, reason: reason.into() };
    for (mut message, action) in [
        (json!({ "k": "l", "n": "__proto__" }), AccountAction::Login("__proto__".into())),
        (
            json!({ "k": "changeMyPassword", "n": "sesame2" }),
            AccountAction::ChangePassword(Password("sesame2".into())),
        ),
        (json!({ "k": "getMyConfig", "extra": 1 }), AccountAction::GetConfig),
        (json!({ "k": "setMyConfig", "d": "red" }), AccountAction::SetConfig("red".into())),
        (json!({ "k": "cleanShutdown", "r": "lunch" }), shutdown(true, "lunch")),
        (
            json!({ "k": "dirtyShutdown", "r": null }),
            shutdown(false, "the server is shutting down"),
        ),
    ] {
        (message["u"], message["p"]) = (json!("1 é"), json!("sesame"));
        let credentials = Credentials { user: "1 é".into(), password: Password("sesame".into()) };
        let parsed = one(message).unwrap();
        assert!(!format!("{parsed:?}").contains("sesame"));
        assert_eq!(parsed, ClientMessage::Account(credentials, action));
    }
    assert_eq!(one(" [ {\"k\" : \"prelogin\"} ] "), Ok(ClientMessage::Prelogin));
    assert_eq!(parse(b"[]"), Ok(vec![]));
}

#[test]
fn a_sign_up_meets_the_rules_for_names_passwords_and_configs() {
    for name in ["ab", "a234567890123456x", "1abc", "a b", "é12", "__proto__"] {
        assert_eq!(sign_up(name, "abc", ""), Err(ParseError::Name), "{name}");
    }
    for password in ["ab".into(), "😀".repeat(32) + "x"] {
        assert_eq!(sign_up("ann", &password, ""), Err(ParseError::Password));
    }
    assert_eq!(sign_up("ann", "abc", &"😀".repeat(5001)), Err(ParseError::Config));
    assert!(sign_up("constructor", "😀x", &"\0".repeat(10_000)).is_ok());
    assert!(sign_up("A234567890123456", &"é".repeat(64), "").is_ok());
}

#[test]
fn a_bad_message_is_told_what_is_wrong() {
    let nested = format!(r#"{{"k":"prelogin","x":{}{}}}"#, "[".repeat(30_000), "]".repeat(30_000));
    let wide = Value::from_iter((0..17).map(|n| (n.to_string(), n))).to_string();
    for (message, expected) in [
        ("null", "a message must be an object"),
        ("[null]", "a message must be an object"),
        ("[[]]", "a message must be an object"),
        ("\"f\"", "a message must be an object"),
        ("", "the message is not JSON"),
        ("{\"k\":\"prelogin\"}x", "the message is not JSON"),
        (&"[".repeat(60_000), "the message is not JSON"),
        (&" ".repeat(70_000), "a message may have at most 65536 bytes"),
        (&json!(vec![json!({ "k": "prelogin" }); 257]).to_string(), "an array may hold at most"),
        (&nested, "a message's fields cannot hold arrays or objects"),
        (&wide, "a message may have at most 16 fields"),
        ("{}", "`k` must be a string"),
        (r#"{"k":"constructor"}"#, "`k` names no known kind"),
        (r#"{"k":"f","i":""}"#, "`f` must be a whole frame number"),
        (r#"{"k":"f","f":"16","i":""}"#, "`f` must be"),
        (r#"{"k":"f","f":16.5,"i":""}"#, "`f` must be"),
        (r#"{"k":"f","f":-1,"i":""}"#, "`f` must be"),
        (r#"{"k":"f","f":4294967312,"i":""}"#, "`f` must be"),
        (r#"{"k":"f","f":1e999,"i":""}"#, "`f` must be"),
        (r#"{"k":"f","f":16,"i":5}"#, "`i` must be a string"),
        (r#"{"k":"o","f":16,"o":"x","s":"00"}"#, "`s` must be a serial number"),
        (r#"{"k":"o","f":16,"o":"x","s":true}"#, "`s` must be"),
        (r#"{"k":"o","f":16,"o":"x","s":1,"a":7}"#, "`a` must be a string"),
        (r#"{"k":"l","u":"ann","p":123,"n":"den"}"#, "`p` must be a string"),
        (r#"{"k":"changeMyPassword","u":"ann","p":"abc","n":"x"}"#, "a password must have"),
    ] {
        let error = one(message).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{message:.60} gave {error}");
    }
    assert!(matches!(parse(b"{\"k\":\"\xed\xa0\x80\"}"), Err(ParseError::Syntax(_))));
}

/// UTF-16 units, with many surrogates and characters that JSON escapes.
fn units() -> impl Strategy<Value = Vec<u16>> {
    prop::collection::vec(prop_oneof![any::<u16>(), 0xD800..0xE000_u16, 0..0x60_u16], 0..8)
}

fn parse_input(literal: &str) -> thinwire_okayworld::JsString {
    match one(format!(r#"{{"k":"f","f":1,"i":{literal}}}"#)) {
        Ok(ClientMessage::Play(PlayMessage::Input { input, .. })) => input,
        other => panic!("{literal} gave {other:?}"),
    }
}

/// The units of a literal that uses no escapes but `\"`, `\\` and `\u`.
fn unescape(literal: &str) -> Vec<u16> {
    let (mut chars, mut units) = (literal[1..literal.len() - 1].chars(), Vec::new());
    while let Some(c) = chars.next() {
        match if c == '\\' { chars.next().unwrap() } else { c } {
            'u' if c == '\\' => {
                let hex: String = chars.by_ref().take(4).collect();
                units.push(u16::from_str_radix(&hex, 16).unwrap());
            }
            plain => units.extend_from_slice(plain.encode_utf16(&mut [0; 2])),
        }
    }
    units
}

/// Objects with the protocol's own keys and kinds, and values that are right, nearly right or absurd.
fn near_message() -> impl Strategy<Value = Value> {
    let kinds = vec![
        "f",
        "o",
        "g",
        "l",
        "prelogin",
        "selfServeCreateUser",
        "changeMyPassword",
        "getMyConfig",
        "setMyConfig",
        "cleanShutdown",
        "dirtyShutdown",
        "constructor",
    ];
    let value = prop_oneof![
        8 => "(Secret|0)[0-9]{0,3}".prop_map(Value::from),
        4 => prop_oneof![0..3_i64, any::<i64>()].prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => prop::sample::select(vec![json!(null), json!(true), json!(""), json!([]), json!({})]),
    ];
    let fields = prop::collection::btree_map("[fiosamupndr]|__proto__", value, 0..10);
    (prop::sample::select(kinds), fields).prop_map(|(kind, mut fields)| {
        fields.insert("k".into(), kind.into());
        Value::from_iter(fields)
    })
}

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(4000) }
}

/// A near message with every field that its kind could need, so that many are valid.
fn complete_message() -> impl Strategy<Value = Value> {
    (near_message(), "[fiosamupndr]").prop_map(|(near, kept)| {
        let mut message = json!({ "k": near["k"], "f": 1, "s": 1 });
        for key in ["i", "o", "m", "u", "p", "n"] {
            message[key] = "Secret".into();
        }
        if let Some(value) = near.get(&kept) {
            message[&kept] = value.clone();
        }
        message
    })
}

#[test]
fn any_javascript_string_survives_unit_for_unit() {
    let unicode = Cell::new(0);
    proptest!(config(), |(units in units())| {
        let escaped: String = units.iter().map(|unit| format!("\\u{unit:04X}")).collect();
        let text = parse_input(&format!("\"{escaped}\""));
        prop_assert_eq!((unescape(text.as_json()), text.units()), (units.clone(), units.len()));
        prop_assert_eq!(&parse_input(text.as_json()), &text);
        if let Ok(valid) = String::from_utf16(&units) {
            unicode.update(|count| count + u32::from(!valid.is_empty()));
            prop_assert_eq!(parse_input(&json!(valid).to_string()), text);
        }
    });
    assert!((600..=3000).contains(&unicode.get()), "{} of 4000 were valid Unicode", unicode.get());
}

#[test]
fn an_array_is_its_messages_and_no_refusal_repeats_them() {
    let accepted = Cell::new(0);
    let message = prop_oneof![near_message(), complete_message()];
    proptest!(config(), |(messages in prop::collection::vec(message, 1..4))| {
        let each: Result<Vec<_>, _> = messages.iter().map(one).collect();
        accepted.update(|count| count + u32::from(each.is_ok()));
        prop_assert_eq!(&parse(&serde_json::to_vec_pretty(&messages).unwrap()), &each);
        prop_assert!(!each.is_err_and(|error| error.to_string().contains("Secret")));
    });
    assert!((800..=3000).contains(&accepted.get()), "{} of 4000 were accepted", accepted.get());
}

#[test]
fn a_message_cut_short_is_refused() {
    proptest!(config(), |(message in near_message(), cut in any::<prop::sample::Index>())| {
        let bytes = message.to_string().into_bytes();
        let parsed = parse(&bytes[..cut.index(bytes.len())]);
        prop_assert!(matches!(parsed, Err(ParseError::Syntax(_))), "{parsed:?}");
    });
}

/// Whatever is still accepted must mean what a plain JSON parser says it does.
#[test]
fn a_damaged_message_is_refused_or_read_as_written() {
    let sound = br#"[{"k":"f","f":1234,"i":"left","ff":56,"ii":"up"}]"#;
    let byte = || prop::sample::select(&b"\"\\{}[],:019e-. fik\xff"[..]);
    // An edit to a letter or a digit is the likeliest to leave valid JSON.
    let words = Vec::from_iter((0..sound.len()).filter(|at| sound[*at].is_ascii_alphanumeric()));
    let edit = prop_oneof![(0..sound.len(), byte()), (prop::sample::select(words), byte())];
    let compared = Cell::new(0);
    proptest!(config(), |(edits in prop::collection::vec(edit, 1..3))| {
        let mut bytes = sound.to_vec();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        if let Ok(messages) = parse(&bytes) {
            // A plain parser gives up on a number too large for a double, even in an unknown field.
            let Ok(plain) = serde_json::from_slice::<Value>(&bytes) else {
                prop_assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok());
                return Ok(());
            };
            compared.update(|count| count + u32::from(bytes != sound));
            let plain = plain.get(0).unwrap_or(&plain);
            let [ClientMessage::Play(PlayMessage::Input { frame, input })] = &messages[..] else {
                panic!("{messages:?}");
            };
            prop_assert_eq!(Some(f64::from(*frame)), plain["f"].as_f64());
            prop_assert_eq!(input, &plain["i"].as_str().unwrap().into());
        }
    });
    assert!(
        (600..=3000).contains(&compared.get()),
        "{} of 4000 were damaged and accepted",
        compared.get()
    );
}
