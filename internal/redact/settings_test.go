package redact

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"testing"

	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

func TestMain(m *testing.M) {
	UseRules(gitleaks.DefaultConfig)
	m.Run()
}

func TestCommonTokensNeedNoRules(t *testing.T) {
	t.Parallel()
	random := strings.Repeat("aZ3kQx", 6)
	for want, texts := range map[bool][]string{
		true: {
			"ghp_" + random, "glpat-" + random[:20], "sk_live_" + random, "xoxb-1234567890-1234567890-" + random, "AKIA" + strings.Repeat("Q7", 8),
			"AIza" + random[:35], "eyJ" + random + "." + random + "." + random, "abc.atlasv1." + random, "hvs." + random,
		},
		false: {"subnet-0123456789abcdef0", "terraform-20240131123456789000000001", "role-AWSServiceRoleForAutoScaling2", "aws_s3_bucket_server_side_encryption"},
	} {
		for _, text := range texts {
			if got := masked(text, commonTokens(text)) == "(sensitive)"; got != want {
				t.Errorf("%s is masked: %v", text, got)
			}
		}
	}
}

// Each text has its secret between « and », and must come out with just that masked, also when it is quoted.
func TestSecretsAreKnownByTheirPlace(t *testing.T) {
	t.Parallel()
	for _, marked := range []string{
		"https://«ghp_Zq81mmTw0aaK4hh2LLp9»@git.example/org/repo.git",
		"git::http://«glpat-Yy72nnUx1bb»@127.0.0.1:8080/org/repo.git?ref=v1",
		"https://«0123456789abcdef0123»:«x-oauth-basic»@git.example/",
		"postgres://app:«Kx7/fig+9920»@db.example/app",
		"postgres://app:«p@ss/Kiwi?3301»@db.example:5432/app",
		"postgres://app@server:«kiwi»@db.example/app",
		"redis://:«hunter2»@cache:6379",
		"app:«p@ss»@tcp(db.example:3306)/app",
		"jdbc:oracle:thin:scott/«tiger»@//db/orcl",
		"jdbc:postgresql://db/app?user=app&password=«kiwi»&ssl=true",
		"Server=db;User Id=app;Password=«two words»;Encrypt=true",
		"Driver={x};Pwd=«{a;b}»;Database=app",
		"AccountName=a;AccountKey=«bXlrZXk+/w==»;EndpointSuffix=core.example",
		"host=db user=app password=«kiwi» dbname=app",
		"#!/bin/sh\nexport API_TOKEN=«lime-5512-heron»\necho done",
		"DB_PASSWORD='«it is long»' ./run",
		`DB_PASSWORD="«it is long»" ./run`,
		"login --password «hunter2» --user me",
		"[db]\npassword = «kiwi»\n",
		"db:\n  password: «correct horse»\n  user: app\n",
		"spring.datasource.password=«kiwi»",
		`{"user":"app","clientSecret":"«kiwi»"}`,
		`[{"name":"DB_PASSWORD","value":"«pear»"},{"name":"MODE","value":"fast"}]`,
		"env:\n- name: API_TOKEN\n  valueFrom: x\n- name: MODE\n  value: fast\n- name: DB_PASSWORD\n  value: «pear»\n",
		"set {\n  name = \"auth.password\"\n  value = \"«pear»\"\n}",
		"- value: «pear»\n  name: DB_PASSWORD\n- value: fast\n  name: MODE\n",
		`run '[{"value":"«pear»","name":"DB_PASSWORD"},{"value":"fast","name":"MODE"}]'`,
		"<name>db.password</name><value>«pear»</value>",
		"password = «Plum!Otter77»",
		"export API_TOKEN=«839201748392» DB_PASSWORD=«[mm4x» DBPASS=«ab&cd=ac1» DB_PW=«kiwi» CLIENTSECRET=«kiwi» STRIPE_KEY=«abcd1234efgh»",
		"ENV DB_PASSWORD «kiwi-77»",
		"login --password «correcthorsebattery»",
		"db:\n  password: |\n    «two words»\n",
		"db:\n  Password: «plumotter»\n",
		"X-Api-Key: «plumotter»",
		"Password=«two words»;Server=db",
		"app:«kiwi77»@db.example/app",
		"scott/«tiger»@db:1521/orcl",
		"https://app:«1234/qq8plum»@host.example/",
		"https://«tkplumotterab»@git.example/",
		"https://host.example/?key=«gg7plumotter»&u=postgres%3A%2F%2Fapp%3A«kiwi»%40db",
		"<db><password>«kiwi»</password></db>",
		"refused with token: «s3cr3t-value» today",
		"unknown caller «ghp_" + strings.Repeat("a1B", 12) + "» today",
		"posting to «https://hooks.slack.com/services/T0123ABCD/B0123ABCD/" + strings.Repeat("a1B2", 6) + "» failed",

		"ssh://git@git.example:22/org/repo.git",
		"https://registry.example:8443/@scope/package",
		"abfss://container@account.example/path",
		"user:alice@example.com",
		"nginx:1.25@sha256:0123abc",
		"abfss://analytics2024container@account.example/path",
		"secret_namespace=production vault_auth=kubernetes token_audience=terraform",
		"arn:aws:secretsmanager:eu-west-1:123456789012:secret:app-Ab12Cd",
		"InvalidToken: The security token is invalid",
		"password: must be at least 8 characters",
		"reading secret: operation error, StatusCode: 400",
		"random_password.password: Creating...",
		"password = var.password\ntoken = random_id.t.hex\nsecret = file(\"x\")",
		"export DB_PASSWORD=${var.db_password} API_TOKEN=$TOKEN PWD=/srv",
		"pass --var db_password=VALUE",
		`{"token_validity":3600,"auth":true,"secrets":[],"kms_key_id":"1234abcd-12ab-34cd-56ef-1234567890ab"}`,
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := marked
		for strings.Contains(want, "«") {
			want = want[:strings.Index(want, "«")] + "(sensitive)" + want[strings.Index(want, "»")+len("»"):]
		}
		var r Redactor
		for _, form := range []func(string) string{strings.Clone, strconv.Quote} {
			if got := r.Text(form(text)); got != form(want) || r.Text(got) != got {
				t.Errorf("got  %s\nthen %s\nwant %s", got, r.Text(got), form(want))
			}
		}
	}
}

func TestSecretsAreLearntFromInsideAText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"password: date-6604-finch\n",
		base64.StdEncoding.EncodeToString([]byte("#!/bin/sh\nTOKEN=date-6604-finch\n")),
		`[{"value":"date-6604-finch","name":"DB_PASSWORD"}]`,
		`{"ParameterKey":"DbPassword","ParameterValue":"date-6604-finch"}`,
	} {
		if got := slices.Compact(Secrets(text)); !slices.Equal(got, []string{"date-6604-finch"}) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestBothSides(t *testing.T) {
	t.Parallel()
	for _, c := range [][4]string{
		{`"run --as plum-4471 now"`, `"run --as * now"`, `"run --as * now"`, `"run --as * now"`},
		{`*`, `"new"`, `*`, `*`},
		{`"a * b (old) c"`, `"a * b * c"`, `"a * b * c"`, `"a * b * c"`},
		{`"run plum-4471 --token *"`, `"run *"`, `"run **"`, `"run *"`},
		{`"a"`, `"a *"`, `"a"`, `"a *"`},
		{`null`, `*`, `null`, `*`},
		{`*`, `(known after apply)`, `*`, `(known after apply)`},
		{`"* small"`, `"* large"`, `"* small"`, `"* large"`},
	} {
		for i := range c {
			c[i] = strings.ReplaceAll(c[i], "*", "(sensitive)")
		}
		if before, after := bothSides(c[0], c[1]); before != c[2] || after != c[3] {
			t.Errorf("%s → %s became %s → %s", c[0], c[1], before, after)
		}
	}
}

func TestEveryFormatCompiles(t *testing.T) {
	t.Parallel()
	for _, f := range formats() {
		if f.pattern().MatchString("") || len(f.keywords) == 0 {
			t.Errorf("%s would match always or never", f.pattern())
		}
	}
	if len(formats()) < 200 {
		t.Errorf("only %d formats were read", len(formats()))
	}
}
