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
"""

# The second table: forms taken from how tools are used, without regard to the patterns.

MORE_KEY_FORMS = r"""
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
"""

MORE_PASSWORD_FORMS = r"""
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

MORE_HARMLESS = r"""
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
"""


def lines(table):
    """The lines of a table, in which ⏎ stands for a line break."""
    return [line.replace("⏎", "\n") for line in table.strip("\n").split("\n")]
