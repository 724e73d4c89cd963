"""StellaVLA: a vision-language-action policy that follows one retrieved, structured demonstration."""
