<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>
