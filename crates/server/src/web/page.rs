//! The frame and the parts of the pages that the server renders.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::HttpError;
use crate::sentence::sentence;

pub fn document(title: &str, head: Markup, body: Markup) -> Html<String> {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Thinwire" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/style.css";
                link rel="stylesheet" href="/assets/forms.css";
                (head)
            }
            body { (body) }
        }
    };
    Html(document.into_string())
}

/// A narrow page, for forms and short messages. It has the status of the error, if there is one.
pub fn narrow(title: &str, error: Option<&HttpError>, content: Markup) -> Response {
    let body = html! {
        main.page.narrow {
            a.brand href="/" { "Thinwire" }
            h1 { (title) }
            @if let Some(error) = error {
                p.alert role="alert" { (sentence(&error.text)) }
            }
            (content)
        }
    };
    let status = error.map_or(StatusCode::OK, |error| error.status);
    (status, document(title, html! {}, body)).into_response()
}

/// A form that posts to the page's own address. `action` says which of the page's forms it was.
pub fn form(action: &str, heading: &str, fields: Markup, button: &str) -> Markup {
    html! {
        form.card method="post" aria-label=(heading) {
            h2 { (heading) }
            input type="hidden" name="action" value=(action);
            (fields)
            button.primary { (button) }
        }
    }
}

pub fn name_field(value: &str) -> Markup {
    html! {
        label {
            "Name"
            input name="name" value=(value) required autocomplete="username" autocapitalize="none";
        }
    }
}

pub fn secret_field(label: &str, name: &str, autocomplete: &str) -> Markup {
    html! {
        label { (label) input type="password" name=(name) required autocomplete=(autocomplete); }
    }
}
