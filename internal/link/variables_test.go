package link

import "testing"

func TestOnlyVariablesThatHoldNoSecretAreStored(t *testing.T) {
	for _, c := range []struct {
		name, value string
		secret      bool
	}{
		{"AZURE_STORAGE_CONNECTION_STRING", "AccountName=a;AccountKey=b", true},
		{"TUNNEL_CRED_CONTENTS", `{"TunnelSecret":"a"}`, true},
		{"CODER_HEADER", "X-Gate=a", true},
		{"VAULT_MFA", "123456", true},
		{"GOOGLE_CONFIG", `{"private": "a"}`, true},
		{"AZURE_BLOB_URL", "https://example.com/a?sig=b", true},
		{"https_proxy", "https://token@example.com", true},
		{"ALL_PROXY", "token@example.com:1080", true},
		{"GATE", "ada:hunter2@example.com", true},
		{"GATE_TOKEN", "a", true},

		{"AWS_PROFILE", "work", false},
		{"AWS_DEFAULT_REGION", "eu-west-1", false},
		{"CODER_URL", "https://example.com:8443/", false},
		{"TELEPORT_PROXY", "example.com:443", false},
		{"CLOUDSDK_CORE_ACCOUNT", "ada@example.com", false},
		{"GOOGLE_APPLICATION_CREDENTIALS", t.TempDir(), false},
		{"https_proxy", "http://example.com:3128", false},
		{"GATEWAY", "ada@jumpbox", false},
	} {
		if got := isSecret(c.name, c.value); got != c.secret {
			t.Errorf("%s=%s: secret is %t, want %t", c.name, c.value, got, c.secret)
		}
	}
}
