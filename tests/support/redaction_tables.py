"""Made-up secrets in the forms that they are written in, and harmless lines that look like them.

In a form, § stands for the secret. Secrets are put together at run time, so that no scanner takes
them for real.
"""

import random
import string


def made_up(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


KEYS = [made_up(16), made_up(40, seed=1), made_up(32, "0123456789abcdef"), made_up(42) + "=="]
PASSWORDS = [*KEYS[:2], "hunter22", "Tr0ub&" + made_up(8), "Xk9(" + made_up(12), "p@ss!W0rd#1"]
PLAIN = ["swordfish", "hunter2", "123456", "correct-horse-battery", "my_secret_pw"]
TYPED = [KEYS[0], "Summer2024!", "bluefinch1987"]

KEY_FORMS = r"""
API_KEY_PROD=§
OPENAI_API_KEY_2=§
export STRIPE_KEY="§"
GITHUB_TOKEN_FOR_CI=§ make release
API_KEY: str = "§"
api_key: Optional[str] = '§'
const apiKey: string = "§";
private readonly authToken = `§`;
var apiKey string = "§"
token := "§"
secret := []byte("§")
const API_KEY: &'static str = "§";
let token = String::from("§");
public string ApiKey { get; set; } = "§";
static char api_key[] = "§";
#define API_KEY "§"
os.environ["API_KEY"] = "§"
config['client_secret']='§'
os.getenv("API_KEY", "§")
os.Setenv("SERVICE_TOKEN", "§")
process.env.API_KEY || "§"
${API_TOKEN:-§}
$env:API_KEY = "§"
'secret' => '§',
client = Client(api_key="§")
{"accessToken":"§","expires":3600}
{\"client_secret\":\"§\"}
{\\\"token\\\": \\\"§\\\"}
A=1\nAPI_KEY=§\nB=2
  signing-key: §
aws_secret_access_key = §
aws configure set aws_secret_access_key §
//registry.example.test/:_authToken=§
ENV API_TOKEN §
ARG NPM_TOKEN=§
tool --token § --verbose
tool --api-key=§
["tool", "--token", "§"]
Authorization: §
Authorization: ApiKey §
Proxy-Authorization: Basic §
curl -H "Authorization: Token §" https://x.test
curl -H 'X-Api-Key: §' https://x.test
headers = {"Authorization": "SSWS §"}
req.Header.Set("Authorization", "Bearer §")
https://x.test/?access_token=§&page=2
git clone https://ci:§@git.example.test/a.git
AccountName=shop;AccountKey=§;EndpointSuffix=x.test
<add key="ApiKey" value="§" />
<apiKey>§</apiKey>
{"name": "API_TOKEN", "value": "§"}
- name: API_TOKEN⏎  value: §
const apiKey =⏎  "§";
token: >-⏎  §
the API key is §
DATADOG_APP_KEY=§
SENTRY_AUTH_TOKEN='§' npm run build
set API_KEY=§
setx OPENAI_API_KEY "§"
set -gx GITHUB_TOKEN §
API_TOKEN ?= §
      - JWT_SECRET=§
docker run -e SESSION_SECRET=§ shop
kubectl create secret generic shop --from-literal=api-key=§
gh secret set DEPLOY_TOKEN --body "§"
helm install shop --set auth.apiKey=§
vault login §
npm config set //registry.example.test/:_authToken §
git config --global github.token §
echo "API_KEY=§" >> .env
     7→SLACK_SIGNING_SECRET=§
.env:3:WEBHOOK_SECRET=§
+  clientSecret: '§',
"Jwt": { "Key": "§", "Issuer": "shop" }
private const string ClientSecret = @"§";
private static final String ACCESS_TOKEN = "§";
val apiKey: String = "§"
static TOKEN: &str = r#"§"#;
let secret = "§".to_string();
const token = process.env.TOKEN ?? '§';
API_KEY: Final[str] = "§"
api_key: str = Field(default="§")
monkeypatch.setenv("API_KEY", "§")
ENV['SECRET_KEY_BASE'] ||= '§'
define('AUTH_KEY', '§');
api_keys = ["§"]
.header("x-api-key", "§")
.bearer_auth("§")
new AuthenticationHeaderValue("Bearer", "§");
PRIVATE-TOKEN: §
Ocp-Apim-Subscription-Key: §
> authorization: Negotiate §
Cookie: sessionid=§
{"auths": {"registry.example.test": {"auth": "§"}}}
    client-key-data: §
https://x.test/a?sv=2024&sig=§
grant_type=refresh_token&refresh_token=§&scope=read
| API_KEY | § |
**Token:** `§`
Your new access token: §
Config(api_key='§', debug=False)
Config { token: "§", retries: 3 }
&{Host:db Token:§ Port:80}
GITHUB_PAT=§
<input type="hidden" name="csrf_token" value="§">
Here is the key: §
my API key for the weather service is §
Try this token instead §
token:⏎⏎```bash⏎§⏎```
Save this secret now, it will not be shown again:⏎⏎  §
Your token has been created.⏎§
api_keys:⏎  prod: §⏎  dev: §
Der API-Schlüssel ist §
APIキーは § です
clé API : §
| Service | API key |⏎|--|--|⏎| maps | § |
NAME   TOKEN⏎ci     §
heroku config:set SECRET_KEY=§
client = Stripe("§")  # api key
curl -H "X-Auth: §" x
wrangler secret put API_KEY <<< §
aws secretsmanager put-secret-value --secret-id db --secret-string §
ngrok config add-authtoken §
the key is §.
"secret": {"current": "§"}
Authorization: Digest §
The deploy token (expires on Friday):⏎§
"""

PASSWORD_FORMS = r"""
DB_PASSWORD=§
DB_PASSWORD_PROD=§
PGPASSWORD=§ psql -h db
SMTP_PASS=§
password: §
password = §
spring.datasource.password=§
password = b"§"
password = SecretStr("§")
Password: "§",
user.setPassword("§");
if password == "§":
Server=db;User Id=sa;Password=§;Encrypt=true
host=db user=app password=§ sslmode=require
postgres://app:§@db/shop
app:§@tcp(db:3306)/shop
curl -u admin:§ https://x.test
curl -s https://x.test \⏎  --user 'admin:§'
mysql -u root -p§ shop
sshpass -p '§' ssh db
docker login -u ci -p § registry.example.test
redis-cli -a § ping
tool --password § -h db
java -Ddb.password=§ -jar app.jar
<password>§</password>
<property name="password" value="§"/>
<key>Password</key>⏎<string>§</string>
- name: DB_PASSWORD⏎  value: §
variable "db_password" {⏎  type = string⏎  default = "§"⏎}
CREATE USER app IDENTIFIED BY '§';
ALTER ROLE app WITH PASSWORD '§';
machine x.test login pat password §
requests.get(url, auth=("pat", "§"))
POSTGRES_PASSWORD: §
MYSQL_PWD=§ mysql shop
ansible_become_pass: §
adminPassword: "§"
    passphrase = '§'
password: § # rotate me
$password = '§';
$pw = ConvertTo-SecureString "§" -AsPlainText
Connect-Db -Password "§"
auth: { user: "pat", pass: "§" }
"DefaultConnection": "Data Source=db;Uid=sa;Pwd=§;"
jdbc:mysql://db/shop?user=app&password=§
mongodb+srv://app:§@cluster.example.test/shop
redis://:§@cache:6379/0
wget --http-password=§ https://x.test
curl -sSLu pat:§ https://x.test
curl -d '{"username":"pat","password":"§"}' https://x.test
openssl pkcs12 -export -passout pass:§
keytool -list -storepass § -keystore shop.jks
echo '§' | docker login --password-stdin
requirepass §
req.SetBasicAuth("pat", "§")
<wsse:Password Type="text">§</wsse:Password>
{"ParameterKey": "DBPassword", "ParameterValue": "§"}
{"value": "§", "name": "DB_PASSWORD"}
Username: pat⏎Password: §
"""

# Where nothing marks the end of a password, it has no brackets.
TYPED_FORMS = r"""
my password is §
pw is §, thanks
Log in as admin with password §.
I changed the root password to § yesterday
§ is the wifi password
use § as the password
La contraseña es §
Le mot de passe est : §
Das Passwort für die Datenbank lautet §.
Datenbankpasswort: §
Пароль от базы: §
パスワードは§です
数据库密码是§，请使用
密码：§
비밀번호는 § 입니다
A senha do banco é §
# db password⏎§
**Password**⏎⏎`§`
Password:⏎⏎    §
Password for pat@db:⏎§
user,password,role⏎admin,§,root⏎bob,§,x
USER     PASSWORD⏎admin    §
 id | name | password⏎----+---+---⏎  1 | pat | §
| Password | § |
htpasswd -b .htpasswd admin §
echo "root:§" | chpasswd
mysqladmin -u root password §
psql "host=db password=§"
ldapsearch -D cn=admin -w §
unzip -P § a.zip
login: admin / §
username admin, password §
smtp.login("me@x.com", "§")
page.fill("#password", "§")
cy.get('[name=password]').type('§')
AUTH §
password (staging): §
The password I gave you earlier, §, was wrong.
the password's §
Enter password: §
INSERT INTO users (name, password)⏎VALUES ('a', '§'),⏎('b', '§');
UPDATE users SET password='§' WHERE id=1
db.createUser({user:"a",pwd:"§"})
pass: §
user: admin⏎pass: §
Wachtwoord is §
- Password → §
Password - §
"""

# Secrets as people choose them, each between « and ». These are model-labelled, as is all here.
CHOSEN = r"""
ssh in as deploy, pass is «Gr33n-Heron»
creds: admin / «otterPond_91»
the unlock code is «482915»
door PIN «7731»
the passphrase is "«purple monkey dishwasher»"
Temporary password for jdoe is «xK7-mq2-Lp9»
the app password is «qzvt hkwp mrxd nbgl»
I set the admin password to «blue-horse-42» this morning
the root password was changed from «Old_pine33» yesterday
new pw → «tangerine.Sky8»
mongosh -u root -p «M0ngoose_Den» --authenticationDatabase admin
net user Administrator «Winter.Fox2025» /add # password
nmcli dev wifi connect Home password «teapot_garden9»
wpa_passphrase HomeNet «lemon.Drizzle44»
ssh-keygen -t ed25519 -N "«Quiet-Harbor-7»" -f id # passphrase
keytool -genkey -keypass «changeMe_2x» -alias a
vault kv put secret/db password=«Oak&Ivy_55»
gpg --batch --passphrase '«long walk short pier»' -c f
enable secret «C1sco_Lab»
user admin password «Rout3r.Home»
License key: «7FQ2K-9XWMD-4HT8B-PL3VC»
Your API key is «3f2b8c1e-7a4d-4e9b-b6c2-91d0e5f7a8b3»
conn = psycopg2.connect(host="db", password="«elephant»")
DriverManager.getConnection(url, "scott", "«T1ger_Lily»"); // db password
app.secret_key = '«dev-9x!kq»'
rootpw «Kick.Start19»
auth_pass «k33palive»
:password "«cl0jure-Rocks»"
<Password>«Xml&amp;Fun1»</Password>
la contraseña del wifi es «casa_azul_2020»
hasło do bazy to «Pierogi_88»
la password è «Gelato.Limone7»
密码改成了«Beijing_2088»
パスワードを «sakura-Mochi5» に変更しました
mật khẩu: «hanoi_pho99»
das PW ist «Apfel-Strudel9»
Admin password⏎==============⏎«Night_Owl-3»
webhook signing secret = «Zq7mK2vX-9pL4_wR8t»
Enter passphrase for key '/x/id_rsa': «mossy.Stone12»
[sudo] password for pat: «hunter2»
the key: «ab3_x-Y9k_L2m-N8pQ4-rS6_tU1v»
password: «#Hash_first9»
my password is «Tr0ub4dor&3», don't share
the password is «$uperS3cret»
my card's PIN, if you need it, is «61830472»
echo -n "«humble walnut ferry tickets»" | gpg --passphrase-fd 0 -d dump.gpg
Recovery passphrase:⏎    «anchor tulip fossil mango drift ladder»
jwt.sign(payload, '«purple-walrus-93»')
Changed the password from the default to '«lanternfishing»' today
type the password «m0ssy.Gate.Latch» and hit enter
2FA secret key (enter manually): «PYZY NBXN S3CM O4PS EMK2»
SECRET_KEY = (⏎    "«)3s&1!#@j2m#-&a+#&!fh0pq»"⏎)
"""

HARMLESS = r"""
--- PASS: TestCartTotal (0.00s)
--- PASS: TestSha256Sum2/utf8 (0.00s)
PASS: 1234 FAIL: 0
PASS src/auth/token.test.ts
tests/test_token.py::test_refresh_token PASSED
use crate::token::Token;
Token::Ident(name)
import x from "@/home/widgets"
import y from "../home/banner"
GET /home/dashboard/stats
<a href="/home/news">
app.get("/users/me", show)
internal/auth/token.go:42:func parse() {
token = parse(line)
token := os.Getenv("GITHUB_TOKEN")
password = request.form["password"]
password = args.password
self.password = password
Password: cfg.Password,
password: string;
password: SecretStr
pub token: Option<String>,
secret: [u8; 32],
def login(user: str, password: str = None):
connect(user=user, password=password)
token: ${{ secrets.GITHUB_TOKEN }}
API_KEY=$API_KEY
API_KEY=<your key>
API_KEY=your-api-key-here
TOKEN=$(cat token.txt)
PASSWORD_FILE=/run/secrets/db
PWD=/srv/shop
TOKEN_URL=https://x.test/oauth2/token
PASSWORD_MIN_LENGTH=12
MAX_TOKENS=4096
token_type: "bearer"
tokenizer = "cl100k_base"
STORAGE_KEY = "shop-settings"
cache_key = "user123abc456"
key: "name"
primary_key=True
id-token: write
secretName: shop-tls
bypass = "always"
author: "pat1987"
credentials: "include"
"password": "Enter your password"
print("Password: ", end="")
fields = ["username", "password", "email"]
Authorization: Bearer $TOKEN
Authorization: `Bearer ${token}`
Authorization: required for every route
  --token TOKEN   the token to use
  --password string   the password
docker login --password-stdin
docker run -u 1000:1000 -p 8080:80 shop
mysql -u root -p shop
The token is invalid, and the password is required.
git@example.test:shop/cart.git
private_key: Ed25519PrivateKey
token = b64encode(pair).decode()
user, password = parts
Buffer.from(password, 'base64')
Token: "#cccccc",
token = r"[a-z]+"
ok      example.test/shop/auth  0.412s
=== RUN   TestTokenRefresh/expired_token
test auth::tests::rejects_bad_password ... ok
  ✓ hides the password (12 ms)
Tests: 3 failed, 120 passed, 123 total
PASS=$((PASS+1))
# pass 42
error[E0425]: cannot find value `token` in this scope
TypeError: login() missing 1 required positional argument: 'password'
KeyError: 'API_KEY'
fatal: could not read Password for 'https://x.test': terminal prompts disabled
Unexpected token: punc
invalid token: signature is invalid
return fmt.Errorf("read token: %w", err)
log.Printf("token=%s", token)
const token = await getToken();
const { token, secret } = props;
let token = self.tokens[self.pos].clone();
token = tokens[i + 1]
type Token = string | null;
password: z.string().min(8),
password = models.CharField(max_length=128)
password: Mapped[str] = mapped_column(String(60))
Password string `json:"password"`
public string Password { get; set; }
CancellationToken token = default;
<input type="password" name="password" value={password} />
<label>Password</label>
<li key={item.id}>
if (event.key === "Enter") {
for key, value in items:
sorted(rows, key=lambda row: row.name)
key: ${{ runner.os }}-node-${{ hashFiles('**/package-lock.json') }}
secrets: inherit
password: !vault |
password = var.db_password
secret_id = aws_secretsmanager_secret.db.id
ssh_key: ~/.ssh/id_ed25519
"jsonwebtoken": "^9.0.2",
"js-tokens": "4.0.0",
"next-auth": "5.0.0-beta.25",
golang.org/x/oauth2 v0.21.0
passwd: files systemd
API_KEY=
PASSWORD=********
api_key: sk-...
UPDATE users SET password = $1 WHERE id = $2
commit 4f2a9c1 Fix token: refresh before expiry
src/pages/home/Banner.tsx
https://x.test/home/pat
<Route path="/home/orders" element={<Orders />} />
Set-Cookie: theme=dark; Path=/
Fix token refresh in 4f2a9c1
token usage for claude-3-5-sonnet-20241022 was 1200
the password is hashed with argon2id
The password field is required
Password reset is tracked in PROJ-1234
password reset: see src/auth/reset_v2.py
token for request req_011CUq8ZkT3mN7pX2vB9wL4s expired
token_id: 550e8400-e29b-41d4-a716-446655440000
password must be at least 12 characters
password changed on 2024-03-05T10:00:00Z
pod token-service-7d9f8b6c5d-x2k4p restarted
secret db-credentials-v2 created
secret/api-token-x7k2p created
The secret is stored in AWS Secrets Manager
the token is valid for 3600s
Password: required
password: str
def check_password(self, password1, password2):
test_password_reset_2fa PASSED
Add password strength meter (#1234)
key fingerprint is SHA256:Zq7mK2vX9pL4wR8tHn3BZq7mK2vX9pL4wR8tHn3B
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIZq7mK2vX9pL4wR8tHn3B deploy key
the password for user admin01 is in the vault
password auth failed for user "app_user01" on db01prod
The token is in secrets/prod.env
token: ${TOKEN}
Passwort vergessen? Siehe Ticket ABC-123
パスワードは8文字以上です
the token bug is in 9fceb02d0ae598e95dc970b74767f19372d61af8
commit for the token: 9fceb02d0ae598e95dc970b74767f19372d61af8
| Token | Value |⏎|--|--|⏎| gray-100 | #f5f5f5 |
| Model | Tokens |⏎|--|--|⏎| gpt-4o | 128000 |
Password hashing uses PBKDF2-HMAC-SHA256 with 600000 iterations
The password is case-sensitive.
password is encrypted with AES-256-GCM
password login works on Ubuntu22 and iPhone15
const passwordInput2 = useRef(null)
kubectl get secret my-app-tls -n prod
gh secret set DEPLOY_TOKEN --repo acme/shop2
docker login -u ci --password-stdin registry01
The API key is named prod-key-2024
password: "Must contain a digit"
access token for session 550e8400-e29b-41d4-a716-446655440000 expired
The token is ERC20
the password is in 1Password
Token: cl100k_base
next token is o200k_base
password_hash = "bcrypt"
Rotate the secret by Q3-2025
Token: AuthTokenProvider2
Password: same as before
GPG key 3AA5C34371567BD2
9f86d081884c7d659a2feaa0c55ad015  token.txt
-rw------- 1 deploy01 staff 41 db_password.txt
password_encryption = scram-sha-256
  "password",⏎  "not-a-valid-name",
Key points are in issue#12, User#189 and react@18
password=@Microsoft.KeyVault(VaultName=kv-prod;SecretName=sql)
secret: prod-db-credentials
secret: payments-stripe-live
existingSecret: grafana-admin
imagePullSecret: ghcr-pull-creds
Passwort: erforderlich
Contraseña: obligatoria
Mot de passe : incorrect
Password: unchanged
Password: expired
Password: incorrect
password: encrypted
Password: (none)
Password: [not shown]
Password: ••••••••
Password: stored securely using bcrypt
API key: not configured
Token: expires tomorrow
apiKey = "disabled"
the key holds (`SpriteSheet:Texture2D!`, `Source`)
Das Passwort ist sicherheitsrelevant.
The password is out-of-date.
The password is base64-encoded.
The password is 16+ characters.
The password is 12-64 characters long.
The password is SHA-256 hashed.
The password is in KeePassXC2 under Infra.
The password was changed 2025-03-01.
The password was reset by jsmith42.
Password reset email sent to jane.doe92@example.com
Password changed for user deploy2024
Failed password for root from 203.0.113.7 port 52114 ssh2
Failed password for invalid user admin123 from 10.0.0.1
password must match ^(?=.*[A-Z])(?=.*\d).{8,}$
The password prompt broke on Windows11 and macOS14.
Password hashing moved to Argon2id in v2.14.0-rc1
password field uses Bootstrap5 and Vue3
See CVE-2024-3094 about the password bypass
The password bug is JIRA-4821, on branch fix/pw-reset-2
bcrypt cost for password: 12
password_hash = bcrypt.hashpw(pw, bcrypt.gensalt(12))
password = ENV.fetch("DB_PASSWORD")
password: <%= ENV['DB_PASSWORD'] %>
password = data.aws_ssm_parameter.db.value
password: process.env.DB_PASSWORD!,
password = opts?.password ?? ""
password = creds[1]
password = *passwordFlag
password = form.password1.data
password = password2
password=self._password
self._passphrase = passphrase
'password': credentials.private_key_password
if password == provided_password:
my $token = $grammar->tokenize;
password := r.FormValue("password")
let password = rpassword::read_password()?;
password: Optional[SecretStr] = None
password: !secret db_password
password: *db_password
password: ENC[AES256_GCM,data:...]
password: ((db-password))
password: "[[ .Password ]]"
password = "${var.db_password}"
password=$(openssl rand -base64 32)
PASSWORD=__DB_PASSWORD__
password: "<REPLACE_ME>"
API_KEY=REPLACE_ME
API_KEY=INSERT_API_KEY
API_KEY=replace-with-your-key
TOKEN=<paste token here>
mysql://user:password@localhost/db
redis://:${REDIS_PASSWORD}@cache:6379
curl -u user:pass https://example.com
curl -u "$USER:$TOKEN" https://example.com
PASSWORD = "password"
CLIENT_SECRET = 'client_secret'
TOKEN_HEADER = "X-Auth-Token"
API_KEY_HEADER = "x-api-key"
ACCESS_TOKEN_KEY = "access_token"
"password": "Mot de passe"
"password": "Contraseña"
"confirmPassword": "Confirm password"
"passwordMismatch": "Passwords don't match"
showPassword: false
passwordStrength: "medium"
password: { type: String, required: true }
password VARCHAR(255) NOT NULL
password_digest: text
--sasl-password=projects/123/secrets/my-secret/versions/1
--private-key=certs/server.key
private_key = "keys/prod.pem"
secret = "prod/checkout/stripe"
#define KU_KEY_AGREEMENT 0x0008
#define PASSWORD_MAX 128
class S3ExpressAuth(S3SigV4Auth):
token = lexer.Token{Kind: 3}
Token: 'bg:#888888',
Unexpected token T_STRING in Parser2.php
token count: 1,204,331
token=null
The key is UserProfileV2Cache.
The key is user_1042_profile.
Key: F12
KMS key 1234abcd-12ab-34cd-56ef-1234567890ab is disabled
key id: 3AA5C34371567BD2
Cache key: Linux-node-9f86d081884c7d659a2feaa0c55ad015
Cache restored from key: Linux-pip-9f86d081884c7d659a2feaa0c55ad015
Fixed the token leak in a1b2c3d4e5f6.
The token fix is 9fceb02d0ae598e95dc970b74767f19372d61af8 on main, see the commit
auth-service-7d9f8b6c5d-x2k4p   1/1   Running
secret/default-token-x7k2p created
The token contract is 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48
Token limit for Meta-Llama-3.1-70B-Instruct is 128k
tokens used by text-embedding-3-small: 8191
The secret ARN is arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbC123
Key exchange: ECDHE-RSA-AES128-GCM-SHA256
key type sntrup761x25519-sha512@openssh.com
Public key: MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE
"integrity": "sha512-Zq7mK2vX9pL4wR8tHn3BZq7mK2vX9pL4wR8tHn3B==" // js-tokens
Authorization: AWS4-HMAC-SHA256
WWW-Authenticate: Bearer realm="api", error="invalid_token"
auth: oauth2
auth_method: scram-sha-256
PASSWORD_HASHER=argon2
Password: see 1Password
Password last set 3/14/2025 10:22:01 AM
Password expires : never
password: minLength(8)
Enter PIN:⏎Attempts left: 3
The PIN is 6 digits long.
PIN 13 is the LED
pass the flag --no-verify2 to skip
All 1204 tests pass on Python3.12
TestPasswordReset_Expired2 failed
token: TokenV2Response
secret: V1SecretVolumeSource
密码：必填
パスワード：未設定
비밀번호: 필수
git commit -m "password: tighten validation rules"
fix(password): handle empty input
- password: user's login password
:param password: plaintext password string
password (str): Database password.
@param token opaque continuation cursor
$password = $request->input('password');
ALTER USER app WITH PASSWORD :'new_password';
postgres://USER:PASSWORD@HOST:5432/DBNAME
login(username=user, password=pw2)
cancel := token.WithTimeout(ctx, 10*time.Second)
no token → review-fix-loop runs next
[entityKey]: usedPkgNameFromPkgJson,
password: auto
password: '%env(DATABASE_PASSWORD)%'
password: "ref+awssecrets://prod/db"
password: @db.password@
user.password = hash
-Password $securePass1
-Password (Read-Host -AsSecureString)
"api_key": "ghp_****************abcd"
API_KEY=sk-ant-...abcd
SECRET_KEY=replace-with-a-random-string
Password error: AADSTS50126
Enter passphrase:⏎bad passphrase try again
PIN = GPIO_NUM_21
key = "Shift+F10"
gpg: using RSA key 4AEE18F83AFDEB23
token bucket vol-0abc1234def567890
"password": "密码"
errors.password = "Too short"
Set the folder to `src`, token = `ShopCart`.
Look for "one token" or "one-word" in the notes
echo 'some prose to check' | lint --stdin
Second pass after the post-PR-#12 review
"""


def lines(table):
    """The lines of a table, in which ⏎ stands for a line break."""
    return [line.replace("⏎", "\n") for line in table.strip("\n").split("\n")]
